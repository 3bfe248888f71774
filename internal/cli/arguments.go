package cli

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"agentgen/internal/shared/prose"
	"agentgen/pkg/yamltree"
)

func subcommands(cmd *cobra.Command) (names []string) {
	for _, c := range cmd.Commands() {
		if c.IsAvailableCommand() {
			names = append(names, c.Name())
		}
	}
	return names
}

// knownSubcommand is the Args of a command that only holds others. Any word that is left over is none of them.
func knownSubcommand(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	names, guess := subcommands(cmd), ""
	if meant := yamltree.Suggest(args[0], names); meant != "" {
		guess = fmt.Sprintf(" Did you mean %q?", meant)
	}
	return fmt.Errorf("unknown command %q for %q.%s Its commands are: %s", args[0], cmd.CommandPath(), guess, prose.List(names))
}

// subcommandFirst blames an unknown subcommand, and not the flags that were meant for it.
func subcommandFirst(cmd *cobra.Command, err error) error {
	if cmd.HasSubCommands() && cmd.Flags().NArg() > 0 {
		return knownSubcommand(cmd, cmd.Flags().Args())
	}
	return err
}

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
