package starter

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/interlock-ops/interlock/internal/core"
)

// completionTimeout is as long as anyone waits for the Tab key.
const completionTimeout = 2 * time.Second

// completeID has the shell offer the ids of the operations that a command can act on.
func (a *app) completeID(wanted fits) cobra.CompletionFunc {
	return func(command *cobra.Command, args []string, typed string) (ids []cobra.Completion, _ cobra.ShellCompDirective) {
		ctx, cancel := context.WithTimeout(command.Context(), completionTimeout)
		defer cancel()
		// Only now are the flags of the command that is being typed known.
		if len(args) > 0 || a.configure(command) != nil || a.connectQuietly(ctx) != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		listed, _ := a.list(ctx) // A prompt is no place for an error.
		for _, s := range slices.DeleteFunc(listed.summaries, func(s core.Summary) bool { return !wanted(s) || !strings.HasPrefix(s.ID, typed) }) {
			ids = append(ids, cobra.CompletionWithDesc(core.OneLine(s.ID), core.OneLine(string(s.Phase)+" "+string(s.Reason))))
		}
		return ids, cobra.ShellCompDirectiveNoFileComp
	}
}
