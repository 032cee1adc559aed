package starter

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
)

// completionTimeout is as long as anyone waits for the Tab key.
const completionTimeout = 2 * time.Second

// addCompletions has the shell offer the ids of the operations that each command can act on.
func (a *app) addCompletions(root *cobra.Command) {
	open := func(s core.Summary) bool { return !s.Phase.Closed() }
	halted := func(s core.Summary) bool { return s.Phase == core.Halted }
	fleet := func(s core.Summary) bool { return open(s) && s.Kind == config.KindFleet }
	every := func(core.Summary) bool { return true }
	takes := map[string]func(core.Summary) bool{
		"status": every, "wait": every, "history": every, "abort": open, "retry": halted, "override": halted, "scale": fleet, "adopt": fleet, "destroy": fleet,
	}
	for _, command := range root.Commands() {
		if wanted := takes[command.Name()]; wanted != nil {
			command.ValidArgsFunction = a.completeID(wanted)
		}
	}
	// It fails only for a flag that does not exist.
	_ = root.RegisterFlagCompletionFunc("output", cobra.FixedCompletions([]string{"text", "json"}, cobra.ShellCompDirectiveNoFileComp))
}

func (a *app) completeID(wanted func(core.Summary) bool) cobra.CompletionFunc {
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
