package cli

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"strings"

	"agentgen/internal/shared/exit"
	"agentgen/internal/shared/parallel"

	"github.com/spf13/cobra"
	"golang.org/x/term"
)

// confirm asks before something destructive. Without a terminal to ask on, it wants --yes.
func confirm(cmd *cobra.Command, yes bool, question string) error {
	if yes {
		return nil
	}
	if !term.IsTerminal(int(os.Stdin.Fd())) {
		return exit.Usage.Errorf("there is no terminal to ask on, and nothing was done: give --yes to go ahead")
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "%s Type yes to go ahead: ", question)
	line, _ := parallel.Until(cmd.Context(), func() (string, error) { return bufio.NewReader(os.Stdin).ReadString('\n') })
	if strings.EqualFold(strings.TrimSpace(line), "yes") {
		return nil
	}
	return errors.New("nothing was done")
}
