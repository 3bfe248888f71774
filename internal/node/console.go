package node

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"
	"unicode"

	"agentgen/internal/node/console"
	"agentgen/internal/node/host"
	"agentgen/internal/shared/api"
	"agentgen/internal/shared/atomicfile"
)

const (
	consoleWidth = 79
	// problemLines leaves room on a screen of 25 lines for the addresses, the URL, the code and the prompt.
	problemLines = 12
	// cableLines are taken from problemLines.
	cableLines = 3
)

// screen is what a console shows.
type screen struct {
	cluster, hostname, url string
	links                  []host.Link
	cables                 []api.Cable
	contact                contact
	checks                 []api.Check
	work                   api.Work
	// form is set when a key opens one.
	form bool
}

func (a *Agent) updateConsole(ctx context.Context) (time.Duration, error) {
	s := screen{cluster: a.Plan.Cluster.Domain(), url: "http://" + a.Plan.ServiceAddress() + "/", contact: a.lastContact(), work: a.Worker.Work()}
	s.checks = slices.Concat(a.Checker.Checks(), s.work.Checks, s.contact.orders.Failing)
	s.form = !a.Plan.NoConsoleForm
	// The console shows what can be had. The reporting loop meets the same errors, and logs them.
	s.hostname, _ = a.Machine.Kernel.Hostname()
	s.links, _ = a.Machine.Links()
	if listener, ok := a.Checker.(interface{ Cables() []api.Cable }); ok {
		s.cables = listener.Cables()
	}
	return 0, showIssue(ctx, a.Machine, console.StatusIssue, s.lines())
}

func (s screen) lines() []string {
	// agetty prints each new text below the last, so a rule shows where the current one starts.
	lines := []string{strings.Repeat("=", consoleWidth)}
	lines = append(lines, wrap("", fmt.Sprintf("agentgen: %s in %s", cmp.Or(s.contact.orders.Hostname, s.hostname), s.cluster))...)
	lines = append(lines, wrap("Address: ", s.addresses())...)
	cables := s.cabling()
	lines = slices.Concat(lines, cables, wrap("Status:  ", s.status()), s.problems(problemLines-len(cables)))
	return append(lines, "Open:    "+s.url)
}

// addresses falls back on the MACs, which are what to compare with the inputs when a host has no address.
func (s screen) addresses() string {
	var addresses []string
	for _, link := range s.links {
		for _, prefix := range link.Addresses {
			addresses = append(addresses, fmt.Sprintf("%s (%s)", prefix, link.Name))
		}
	}
	if len(addresses) == 0 {
		return "none yet. NICs: " + listMACs(s.links)
	}
	return strings.Join(addresses, ", ")
}

func listMACs(links []host.Link) string {
	var macs []string
	for _, link := range links {
		if link.Kind == host.KindPhysical {
			macs = append(macs, fmt.Sprintf("%s (%s)", link.PermanentMAC, link.Name))
		}
	}
	return cmp.Or(strings.Join(macs, ", "), "none")
}

// cabling names each NIC's switch and port, as far as they fit.
func (s screen) cabling() []string {
	var places []string
	for _, cable := range s.cables {
		if cable.Place() != "" {
			places = append(places, cable.Interface+" on "+cable.Place())
		}
	}
	if len(places) == 0 {
		return nil
	}
	lines := wrap("Cables:  ", strings.Join(places, ", "))
	if len(lines) > cableLines {
		return append(lines[:cableLines-1], "         and more, on the page")
	}
	return lines
}

func (s screen) status() string {
	var parts []string
	switch {
	case s.work.Failed:
		parts = append(parts, "The install failed: "+s.work.Detail)
	case s.work.Stage != "":
		// Coarse steps, since each change prints the whole text again on a serial console.
		parts = append(parts, fmt.Sprintf("%s (%d%%).", s.work.Stage, s.work.Percent/25*25))
	case s.contact.installedOn != "":
		parts = append(parts, "Already installed on "+s.contact.installedOn+". Remove the ISO and reboot.")
	}
	switch {
	case !s.contact.tried:
		parts = append(parts, "Looking for the rendezvous host.")
	case s.contact.err != nil:
		// The error ends with its cause. What comes before varies from try to try.
		reason := strings.Replace(s.contact.err.Error(), context.DeadlineExceeded.Error(), "no answer in time", 1)
		parts = append(parts, "Cannot report to the rendezvous host: "+strings.TrimSpace(reason[strings.LastIndex(reason, ": ")+1:])+".")
	case s.contact.orders.LinkLocal:
		parts = append(parts, "Reporting to the rendezvous host, by IPv6 link-local only.")
	case len(parts) == 0:
		parts = append(parts, "Reporting to the rendezvous host.")
	}
	return strings.Join(parts, " ")
}

// problems lists failing checks, those that block first, as far as they fit in room lines.
func (s screen) problems(room int) []string {
	var blocking, advisory [][]string
	for _, check := range s.checks {
		text := strings.TrimSpace(check.Message + " " + check.Fix)
		if s.form {
			text = strings.ReplaceAll(text, api.EditNetwork, console.EditKey)
		}
		switch {
		case check.Status != api.Failure:
		case check.ID == api.CablingCheck: // It only warns, but explains the failures that would crowd it out.
			blocking = append(blocking, wrap("Warning: ", text))
		case check.Advisory:
			advisory = append(advisory, wrap("Warning: ", text))
		default:
			blocking = append(blocking, wrap("FAILED:  ", text))
		}
	}
	var lines []string
	all := append(blocking, advisory...)
	for i, problem := range all {
		if i > 0 && len(lines)+len(problem) >= room {
			return append(lines, fmt.Sprintf("         and %d more, on the page", len(all)-i))
		}
		lines = append(lines, problem[:min(len(problem), room-1)]...)
	}
	return lines
}

// wrap fills lines with text, the first after label and the others indented as far. It drops whatever a terminal
// could take for a command.
func wrap(label, text string) []string {
	words := strings.FieldsFunc(text, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) })
	lines := []string{label}
	for i, word := range words {
		last := &lines[len(lines)-1]
		switch {
		case i == 0:
			*last += word
		case len(*last)+1+len(word) <= consoleWidth:
			*last += " " + word
		default:
			lines = append(lines, strings.Repeat(" ", len(label))+word)
		}
	}
	return lines
}

// showPairingCode puts the code on the console, or says that there is none for now.
func showPairingCode(ctx context.Context, m *host.Machine, code string) error {
	text := code + " (type it into the sign-in box)"
	if code == "" {
		text = "none for a while, after too many wrong tries"
	}
	return showIssue(ctx, m, console.PairingIssue, wrap("Code:    ", text))
}

// showIssue replaces an issue file and has the consoles redrawn, unless it says the same already.
func showIssue(ctx context.Context, m *host.Machine, path string, lines []string) error {
	// agetty gives a backslash a meaning of its own.
	text := strings.ReplaceAll(strings.Join(lines, "\n"), `\`, `\\`) + "\n"
	if old, _ := os.ReadFile(m.Path(path)); string(old) == text {
		return nil
	}
	if err := atomicfile.WriteFile(m.Path(path), []byte(text), 0o600); err != nil {
		return err
	}
	_, err := m.Run(ctx, "agetty", "--reload")
	return err
}
