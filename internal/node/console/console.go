// Package console stands in front of the login prompt on a host's screen and serial line. It shows how the host stands,
// and offers a form for its network. It runs nothing that a person names, and so offers no shell.
package console

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"
	"unicode"

	"golang.org/x/term"

	"agentgen/internal/node/host"
	"agentgen/internal/node/keeper"
	"agentgen/internal/shared/api"
	"agentgen/internal/shared/plan"
	"agentgen/internal/shared/prose"
)

// The agent and the service write these files. agetty prints them too, in this order, on the other consoles.
const (
	StatusIssue  = "/etc/issue.d/90-agentgen.issue"
	PairingIssue = "/etc/issue.d/91-agentgen-pairing.issue"
)

// EditKey is what advice on a console says in the place of api.EditNetwork.
const EditKey = "press E"

// idleLimit closes a form that someone has walked away from, so that the status shows again.
const idleLimit = 5 * time.Minute

// Console is one terminal, in raw mode.
type Console struct {
	Machine *host.Machine
	// Tick is the pause between looks at the status.
	Tick time.Duration
	// Service has the service try an edit. It is called only on the rendezvous host.
	Service func(context.Context, *plan.Plan, api.SettingsPatch) error

	keys keyboard
	out  *term.Terminal
}

// keyboard is a terminal's input, which can be waited for with a limit.
type keyboard struct {
	ctx   context.Context
	bytes chan byte
}

func (k keyboard) next(limit time.Duration) (byte, error) {
	select {
	case b, open := <-k.bytes:
		if !open {
			return 0, io.ErrClosedPipe
		}
		return b, nil
	case <-time.After(limit):
		return 0, os.ErrDeadlineExceeded
	case <-k.ctx.Done():
		return 0, k.ctx.Err()
	}
}

func (k keyboard) Read(p []byte) (n int, err error) {
	if p[0], err = k.next(idleLimit); err != nil {
		return 0, err
	}
	return 1, nil
}

// Run shows the status and the form on tty. It returns nil once someone asks to log in.
func (c *Console) Run(ctx context.Context, tty io.ReadWriter) error {
	c.keys = keyboard{ctx, make(chan byte, 256)}
	go func() {
		defer close(c.keys.bytes)
		for b := make([]byte, 1); ; c.keys.bytes <- b[0] {
			if _, err := io.ReadFull(tty, b); err != nil {
				return
			}
		}
	}()
	c.out = term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{c.keys, tty}, "")

	for shown := ""; ; {
		if status := c.status(); status != shown {
			shown = status
			if fmt.Fprint(c.out, "\n", status); c.keeper() != nil {
				c.say("Press E to edit this host's network, or L to log in.")
			} else {
				c.say("Press L to log in.")
			}
		}
		switch key, err := c.keys.next(c.Tick); {
		case errors.Is(err, os.ErrDeadlineExceeded):
		case err != nil:
			return err
		case lower(key) == 'l':
			return nil
		case lower(key) == 'e':
			if k := c.keeper(); k != nil {
				c.edit(ctx, k)
			}
			shown = ""
		case key == '\r':
			shown = "" // Someone who has just connected to the serial line sees nothing yet.
		}
	}
}

func lower(key byte) rune { return unicode.ToLower(rune(key)) }

func (c *Console) say(format string, args ...any) {
	fmt.Fprintln(c.out, prose.Printable(fmt.Sprintf(format, args...)))
}

func (c *Console) status() string {
	var text []byte
	for _, path := range []string{StatusIssue, PairingIssue} {
		part, _ := os.ReadFile(c.Machine.Path(path)) // Neither is there at first.
		text = append(text, part...)
	}
	if len(text) == 0 {
		return "agentgen is starting.\n"
	}
	return strings.ReplaceAll(string(text), `\\`, `\`)
}

// keeper returns nil while the host has no plan, or one that turns the form off.
func (c *Console) keeper() *keeper.Keeper {
	image, err := c.Machine.ImagePlan()
	if err != nil {
		return nil
	}
	if k := keeper.New(image, c.Machine); !k.Plan().NoConsoleForm {
		return k
	}
	return nil
}
