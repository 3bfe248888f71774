package scaffold

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"

	"agentgen/internal/shared/codes"
	"agentgen/pkg/diag"
)

// Interview asks questions on a terminal.
type Interview struct {
	in  *bufio.Reader
	out io.Writer
	// asked holds the questions that Ask has put.
	asked []Question
	// given holds each answer that was taken, by its flag.
	given map[string]string
}

// NewInterview reads answers from in and writes questions to out.
func NewInterview(in io.Reader, out io.Writer) *Interview {
	return &Interview{in: bufio.NewReader(in), out: out, given: map[string]string{}}
}

// AskForSheet asks for the path of a sheet, until read takes it.
func (iv *Interview) AskForSheet(ctx context.Context, read func(path string) error) error {
	return iv.one(ctx, "a CSV or .xlsx file of hosts; without one, all use DHCP", false, iv.keeping("hosts", read))
}

func (iv *Interview) keeping(flag string, set func(string) error) func(string) error {
	return func(answer string) error {
		err := set(answer)
		if err == nil {
			iv.given[flag] = answer
		}
		return err
	}
}

var plainArgument = regexp.MustCompile(`^[\w.,:/@~-]+$`)

// Flags returns the answers as a shell takes them, for a run that could not finish. The secrets are only paths.
func (iv *Interview) Flags() string {
	var words []string
	for _, flag := range slices.Sorted(maps.Keys(iv.given)) {
		answer := iv.given[flag]
		if !plainArgument.MatchString(answer) {
			answer = "'" + strings.ReplaceAll(answer, "'", `'\''`) + "'"
		}
		words = append(words, "--"+flag, answer)
	}
	return strings.Join(words, " ")
}

// Checked returns questions that refuse an answer which check blames. One that is given twice is taken, since the
// mistake may lie in an earlier answer, which Again then asks for.
func (o *Options) Checked(questions []Question, check func() diag.List) []Question {
	checked := slices.Clone(questions)
	for i, q := range questions {
		refused := ""
		checked[i].Set = func(answer string) error {
			before := *o
			if err := q.Set(answer); err != nil {
				return err
			}
			for _, f := range check() {
				shared := len(f.Related) > 0
				if !blames(f, flag(q.Flag)) || isUnanswered(f) || shared && answer == refused {
					continue
				}
				if *o, refused = before, answer; shared {
					f.Hint += "; if this answer is right, give it again"
				}
				return fmt.Errorf("%s\n  fix: %s", f.Message, f.Hint)
			}
			return nil
		}
	}
	return checked
}

// isUnanswered reports whether a finding may only mean that a question is still to come.
func isUnanswered(f diag.Diagnostic) bool {
	return f.Code == codes.MissingField || f.Code == codes.VIPMissing || f.Code == codes.MissingRendezvousIP
}

// Settled keeps the errors that stand in the sheet or at a flag that was given, and so will outlast the questions.
func (o *Options) Settled(findings diag.List) diag.List {
	return slices.DeleteFunc(findings, func(f diag.Diagnostic) bool {
		inSheet := len(o.Hosts) > 0 && f.File == o.Hosts[0].Pos.File
		return f.Severity != diag.Error || isUnanswered(f) || !inSheet && !o.Answered(strings.TrimPrefix(f.File, "--"))
	})
}

// Ask puts each open question, and puts it again until the answer will do.
func (iv *Interview) Ask(ctx context.Context, questions []Question, answered func(flag string) bool) error {
	for _, q := range questions {
		if !answered(q.Flag) && q.wanted() {
			if err := iv.one(ctx, q.Help, q.required(), iv.keeping(q.Flag, q.Set)); err != nil {
				return err
			}
			iv.asked = append(iv.asked, q)
		}
	}
	return nil
}

// Again puts once more each question whose answer has a part in an error, and reports whether any got a new answer.
func (iv *Interview) Again(ctx context.Context, findings diag.List) (changed bool, err error) {
	for _, q := range iv.asked {
		if !slices.ContainsFunc(findings, func(f diag.Diagnostic) bool { return blames(f, flag(q.Flag)) }) {
			continue
		}
		set := func(answer string) error {
			changed = true
			return q.Set(answer)
		}
		if err := iv.one(ctx, "once more: "+q.Help, false, iv.keeping(q.Flag, set)); err != nil {
			return false, err
		}
	}
	return changed, nil
}

func blames(f diag.Diagnostic, at diag.Pos) bool {
	return f.Severity == diag.Error && (f.Pos == at || slices.ContainsFunc(f.Related, func(r diag.Related) bool { return r.Pos == at }))
}

// one puts one question. An optional one may be left empty.
func (iv *Interview) one(ctx context.Context, help string, required bool, set func(string) error) error {
	prompt := strings.ToUpper(help[:1]) + help[1:]
	if !required {
		prompt += " [Enter skips]"
	}
	for {
		fmt.Fprintf(iv.out, "%s: ", prompt)
		answer, err := iv.readLine(ctx)
		if err != nil || answer == "" && !required {
			return err
		}
		if answer == "" {
			err = errors.New("this one is needed")
		} else if err = set(answer); err == nil {
			return nil
		}
		fmt.Fprintf(iv.out, "  %v\n", err)
	}
}

func (iv *Interview) readLine(ctx context.Context) (string, error) {
	lines := make(chan string, 1)
	go func() {
		line, _ := iv.in.ReadString('\n')
		lines <- line
	}()
	select {
	case line := <-lines:
		if line != "" {
			return strings.TrimSpace(line), nil
		}
	case <-ctx.Done():
	}
	fmt.Fprintln(iv.out)
	return "", errors.New("stopped, and nothing was written")
}
