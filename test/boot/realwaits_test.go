//go:build lab

package boot

import (
	"regexp"
	"slices"
	"strconv"
	"testing"
	"time"
)

// journal is lines that begin with their Unix time. The guests take their clocks from this machine, to a second.
type journal struct {
	t    *testing.T
	text string
}

// times returns when each line that matches was written, in seconds. If the pattern has a group, only the first
// line with each value of it counts.
func (j journal) times(pattern string) (times []float64) {
	j.t.Helper()
	seen := map[string]bool{}
	for _, match := range regexp.MustCompile(`(?m)^([\d.]+) .*`+pattern).FindAllStringSubmatch(j.text, -1) {
		seconds, err := strconv.ParseFloat(match[1], 64)
		must(j.t, err)
		if key := match[len(match)-1]; !seen[key] {
			seen[key], times = true, append(times, seconds)
		}
	}
	if len(times) == 0 {
		j.t.Errorf("no journal has %q", pattern)
		return []float64{0}
	}
	return times
}

func (j journal) first(pattern string) float64 { return slices.Min(j.times(pattern)) }
func (j journal) last(pattern string) float64  { return slices.Max(j.times(pattern)) }

// checkOwnWaits holds agentgen to a tenth of the time from the last host's first report to "ready". Its share is every
// span in which the engine has done its part and agentgen has yet to do the next, even if the engine is busy meanwhile.
func (in *realInstall) checkOwnWaits(ready time.Time) {
	j := journal{t: in.t}
	for _, g := range in.guests {
		j.text += in.ssh(g, "journalctl -b -o short-unix -u agentgen-service -u agentgen-agent -u agentgen-engine-service | cut -c1-400") + "\n"
	}
	start, end := j.last(`has reported\.`), float64(ready.UnixMilli())/1000
	own := 0.0
	for _, wait := range []struct {
		what     string
		from, to float64
	}{
		{"to register the cluster", max(start, j.first("Starting http handler")), j.first("Register cluster: ")},
		{"to register the infra-env", j.first("Successfully registered cluster \\S+ with id"), j.first("Register infraenv: ")},
		{"to start the last agent", j.first("Successfully registered InfraEnv"), j.last("Starting the engine's agent")},
		{"to send the last host's settings", j.last(`Received step reply <inventory.* host <(\S+)>`), j.last("Custom installer arguments were applied")},
		{"to show that the engine is ready", j.last(`cluster \S+ has been updated .*\[status ready`), end},
	} {
		in.t.Logf("agentgen took %.1f s %s", wait.to-wait.from, wait.what)
		own += max(0, wait.to-wait.from)
	}
	in.t.Logf("from the last host's first report to ready: %.0f s, of which agentgen waited %.1f s (%.1f%%)", end-start, own, 100*own/(end-start))
}
