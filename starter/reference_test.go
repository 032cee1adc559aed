package starter

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var update = flag.Bool("update", false, "write docs/commands.md")

// TestCommandReference keeps the manual's page the same as the commands' own help.
func TestCommandReference(t *testing.T) {
	const path = "../docs/commands.md"
	root := (&app{Options: Options{
		Serve: func(context.Context, LocalOptions) (Local, error) { return Local{}, nil },
		Demo:  func(context.Context, string, bool, io.Writer) ([]string, error) { return nil, nil },
	}}).root()

	var page strings.Builder
	fmt.Fprintf(&page, "# Commands\n\n`make docs` writes this page from `interlock --help`.\n\n%s\n\n", root.Long)
	fmt.Fprintf(&page, "Results go to stdout, one for each operation, and progress to stderr. Every command takes:\n\n```\n%s```\n", root.PersistentFlags().FlagUsages())
	page.WriteString("\n`interlock --version` names the release, and `interlock completion bash` (or `zsh`, `fish`, `powershell`) prints a script that completes commands and ids.\n" +
		"Output is coloured only on a terminal, and not with `NO_COLOR` set.\n")
	for _, group := range root.Groups() {
		fmt.Fprintf(&page, "\n## %s\n", group.ID)
		for _, command := range root.Commands() {
			if command.GroupID != group.ID {
				continue
			}
			describe(&page, command)
		}
	}
	if *update {
		require.NoError(t, os.WriteFile(path, []byte(page.String()), 0o644))
	}
	stored, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, page.String(), string(stored), "run `make docs`")
}

func describe(page io.Writer, command *cobra.Command) {
	for _, subcommand := range command.Commands() {
		describe(page, subcommand)
	}
	if command.HasSubCommands() {
		return
	}
	use := strings.TrimPrefix(command.Parent().CommandPath()+" "+command.Use, "interlock ")
	fmt.Fprintf(page, "\n### `%s`\n\n%s\n", use, cmp.Or(command.Long, command.Short+"."))
	if flags := command.LocalNonPersistentFlags().FlagUsages(); flags != "" {
		fmt.Fprintf(page, "\n```\n%s```\n", flags)
	}
}
