package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"agentgen/internal/shared/exit"
	"agentgen/internal/shared/prose"
	"agentgen/pkg/diag"
)

// choice is a flag that takes one of a few words.
type choice struct {
	value   *string
	allowed []string
}

func (c *choice) String() string { return *c.value }
func (c *choice) Type() string   { return strings.Join(c.allowed, "|") }

func (c *choice) Set(value string) error {
	if !slices.Contains(c.allowed, value) {
		return fmt.Errorf("use one of: %s", strings.Join(c.allowed, ", "))
	}
	*c.value = value
	return nil
}

// formatFlag adds --format. The first of allowed is the default.
func formatFlag(cmd *cobra.Command, allowed ...string) *string {
	c := &choice{new(allowed[0]), allowed}
	cmd.Flags().Var(c, "format", "output format")
	return c.value
}

func writeJSON(w io.Writer, v any) error {
	enc := json.NewEncoder(w)
	enc.SetIndent("", "  ")
	enc.SetEscapeHTML(false)
	return enc.Encode(v)
}

// reportFindings prints findings and returns the verdict on them.
func reportFindings(w io.Writer, findings diag.List) error {
	if _, err := io.WriteString(w, findings.String()); err != nil {
		return err
	}
	return verdict(findings)
}

// verdict is an invalid-input error when findings hold an error, and nil otherwise.
func verdict(findings diag.List) error {
	if n := findings.Count(diag.Error); n > 0 {
		return invalidInput{exit.InvalidInput.Errorf("the input has %s", prose.Count(n, "error")), findings}
	}
	return nil
}
