package cli

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"
)

// explainStrayDirectory makes each command under cmd answer a directory, given where it takes no argument, by naming --dir.
func explainStrayDirectory(cmd *cobra.Command) {
	for _, c := range cmd.Commands() {
		explainStrayDirectory(c)
	}
	check := cmd.Args
	if check == nil || cmd.HasSubCommands() {
		return
	}
	cmd.Args = func(c *cobra.Command, args []string) error {
		err := check(c, args)
		if err == nil || len(args) != 1 {
			return err
		}
		if info, statErr := os.Stat(args[0]); statErr == nil && info.IsDir() {
			return fmt.Errorf("%s takes no argument: name the directory as --dir %q", c.CommandPath(), args[0])
		}
		return err
	}
}
