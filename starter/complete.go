package starter

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/model"
)

// completionTimeout is as long as anyone waits for the Tab key.
const completionTimeout = 2 * time.Second

// addCompletions has the shell offer the ids of the operations that each command can act on.
func (a *app) addCompletions(root *cobra.Command) {
	open := func(s model.Summary) bool { return !s.Phase.Closed() }
	halted := func(s model.Summary) bool { return s.Phase == model.Halted }
	fleet := func(s model.Summary) bool { return open(s) && s.Kind == config.KindFleet }
	every := func(model.Summary) bool { return true }
	takes := map[string]func(model.Summary) bool{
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

func (a *app) completeID(wanted func(model.Summary) bool) cobra.CompletionFunc {
	return func(command *cobra.Command, args []string, typed string) (ids []cobra.Completion, _ cobra.ShellCompDirective) {
		ctx, cancel := context.WithTimeout(command.Context(), completionTimeout)
		defer cancel()
		// Only now are the flags of the command that is being typed known.
		if len(args) > 0 || a.configure(command) != nil || a.connectQuietly(ctx) != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		listed, _ := a.list(ctx) // A prompt is no place for an error.
		for _, s := range slices.DeleteFunc(listed.summaries, func(s model.Summary) bool { return !wanted(s) || !strings.HasPrefix(s.ID, typed) }) {
			ids = append(ids, cobra.CompletionWithDesc(model.OneLine(s.ID), model.OneLine(string(s.Phase)+" "+string(s.Reason))))
		}
		return ids, cobra.ShellCompDirectiveNoFileComp
	}
}
