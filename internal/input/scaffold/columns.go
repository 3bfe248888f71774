package scaffold

import (
	"fmt"
	"regexp"
	"strings"

	"agentgen/internal/cluster"
	"agentgen/internal/input/sheet"
	"agentgen/internal/shared/codes"
	"agentgen/internal/shared/prose"
	"agentgen/pkg/diag"
)

// TakeClusterColumns answers the open questions for which the sheet has a column, such as the API's VIP.
func (o *Options) TakeClusterColumns() (findings diag.List) {
	for _, q := range o.plainQuestions() {
		var first cluster.Value[string]
		for _, h := range o.Hosts {
			v := h.Cluster[q.Flag]
			if first = cluster.First(first, v); v.OK() && !strings.EqualFold(v.V, first.V) && !o.Answered(q.Flag) {
				findings.Errorf(v.Pos, codes.ConflictingValues, "this row gives %q for the whole cluster, and a row above gives %q", v.V, first.V).
					Also(first.Pos, "that row").Fix("make the rows agree, or give each cluster a sheet of its own")
				break
			}
		}
		if !first.OK() || o.Answered(q.Flag) {
			continue
		}
		if err := q.Set(first.V); err != nil {
			findings.Errorf(first.Pos, codes.InvalidSheet, "%q will not do for --%s", first.V, q.Flag).WithValue(first.V).Fix("%v", err)
		}
		o.cells = with(o.cells, flag(q.Flag), first.Pos)
	}
	return findings
}

var numbers = regexp.MustCompile(`\d+`)

// Fold makes one finding of those that say the same of several rows, since they have one cause.
func Fold(findings diag.List, hosts []sheet.Host) (folded diag.List) {
	names := map[string]bool{}
	for _, h := range hosts {
		names[h.Hostname.V] = true
	}
	place, lines := map[string]int{}, map[int][]int{}
	for _, f := range findings {
		words := strings.Fields(strings.Replace(f.Message, f.Value, "", 1))
		for i, word := range words {
			if names[strings.Trim(word, ",:")] {
				words[i] = ""
			}
		}
		key := fmt.Sprint(f.File, f.Severity, f.Code, numbers.ReplaceAllString(strings.Join(words, " "), ""))
		if i, seen := place[key]; !seen || f.Line == folded[i].Line {
			place[key], folded = len(folded), append(folded, f)
		} else if n := len(lines[i]); n == 0 || lines[i][n-1] != f.Line {
			lines[i] = append(lines[i], f.Line)
		}
	}
	for i, more := range lines {
		folded[i].Message += fmt.Sprintf(" (and likewise in %s: %s)", prose.Count(len(more), "more row"), prose.Some(more))
	}
	return folded
}
