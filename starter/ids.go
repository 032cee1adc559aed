package starter

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/interlock-ops/interlock/client"
	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/drain"
	"github.com/interlock-ops/interlock/internal/remote"
)

// fits says which operations a command can act on.
type fits func(core.Summary) bool

// commandsWithIDs has the commands whose first argument is an operation's id.
func commandsWithIDs() map[string]fits {
	every := func(s core.Summary) bool { return s.Kind != core.WorkflowPause }
	open := func(s core.Summary) bool { return every(s) && !s.Phase.Closed() }
	halted := func(s core.Summary) bool { return s.Phase == core.Halted }
	fleet := func(s core.Summary) bool { return open(s) && s.Kind == config.KindFleet }
	asking := func(s core.Summary) bool { return s.Reason == core.AwaitingApproval }
	deployed := func(s core.Summary) bool { return s.Kind == config.KindDeploy || s.Kind == config.KindRelease }
	return map[string]fits{
		"status": every, "wait": every, "history": every, "resume": every, "abort": open, "pause": open, "retry": halted, "override": halted,
		"scale": fleet, "adopt": fleet, "destroy": fleet, "approve": asking, "reject": asking, "rollback": deployed,
	}
}

// acceptIDs has those commands take short ids, complete them in the shell, and suggest one for a slip.
func (a *app) acceptIDs(root *cobra.Command) {
	takes := commandsWithIDs()
	for _, command := range root.Commands() {
		wanted, run := takes[command.Name()], command.RunE
		if wanted == nil {
			continue
		}
		command.ValidArgsFunction = a.completeID(wanted)
		command.RunE = func(command *cobra.Command, args []string) (err error) {
			ctx, ids := command.Context(), args[:min(len(args), 1)]
			if command.Name() == "abort" {
				ids = args
			}
			for i, typed := range ids {
				if args[i], err = a.fullID(ctx, typed, wanted); err != nil {
					return err
				}
			}
			err = run(command, args)
			if len(ids) == 1 && errors.Is(err, client.ErrNotFound) {
				err = fmt.Errorf("%w%s", err, a.suggestion(ctx, ids[0]))
			}
			return err
		}
	}
}

// fullID returns the id that some text stands for. It never guesses between two, and returns text that stands for none as it is.
func (a *app) fullID(ctx context.Context, typed string, wanted fits) (string, error) {
	if typed == "" {
		return "", invalidf("the id is empty")
	}
	if core.IsOperationID(typed) {
		return typed, nil
	}
	if err := a.connectQuietly(ctx); err != nil {
		return "", err
	}
	// A workflow that forwards may have any id.
	if _, err := a.temporal.Describe(ctx, &remote.Run{ID: typed}); err == nil {
		return typed, nil
	}
	listed, err := a.list(ctx)
	if err != nil {
		return "", err
	}
	ids := named(listed.summaries, typed, wanted)
	if len(ids) == 0 {
		ids = a.idsOfResource(ctx, typed, listed.summaries)
	}
	switch len(ids) {
	case 0:
		return typed, nil
	case 1:
		a.progress.linef("%s is %s", core.OneLine(typed), ids[0])
		return ids[0], nil
	}
	return "", invalidf("%s could be any of these, so give more of the id:\n  %s", core.OneLine(typed), strings.Join(ids, "\n  "))
}

// named returns the ids that end in some text. Of several, it keeps those that the command can act on, and then those that are open.
func named(summaries []core.Summary, typed string, wanted fits) (ids []string) {
	matches := slices.DeleteFunc(slices.Clone(summaries), func(s core.Summary) bool {
		return !slices.ContainsFunc(shortForms(s), func(form string) bool { return strings.HasSuffix(form, "/"+typed) })
	})
	for _, narrow := range []fits{wanted, func(s core.Summary) bool { return !s.Phase.Closed() }} {
		if fewer := slices.DeleteFunc(slices.Clone(matches), func(s core.Summary) bool { return !narrow(s) }); len(fewer) > 0 {
			matches = fewer
		}
	}
	for _, match := range matches {
		ids = append(ids, match.ID)
	}
	return ids
}

// shortForms returns the ids whose ends stand for an operation. A migration's name comes before its version.
func shortForms(s core.Summary) []string {
	switch s.Kind {
	case core.WorkflowPause:
		return nil
	case config.KindMigration:
		return []string{s.ID, path.Dir(s.ID)}
	}
	return []string{s.ID}
}

// idsOfResource asks the worker whose a fleet is, or which instance a node is. A failure finds nothing, and the command says so.
func (a *app) idsOfResource(ctx context.Context, typed string, summaries []core.Summary) (ids []string) {
	if !config.IsFleetID(typed) {
		instances, _ := a.findInstances(ctx, drain.NodeQuery{Names: []string{strings.TrimPrefix(typed, "node/")}})
		for _, instance := range instances {
			ids = append(ids, drain.OperationID(instance.Region, instance.InstanceID))
		}
		return ids
	}
	for _, s := range summaries {
		if s.Kind != config.KindFleet || s.Phase.Closed() {
			continue
		}
		status, _ := a.client.Status(ctx, s.ID)
		if slices.ContainsFunc(status.Resources, func(r core.Resource) bool { return r.ID == typed }) {
			ids = append(ids, s.ID)
		}
	}
	return ids
}

// suggestion ends the error for an id that does not exist. It may be empty.
func (a *app) suggestion(ctx context.Context, typed string) string {
	listed, _ := a.list(ctx) // The list only serves a hint.
	byForm := map[string]string{}
	var forms []string
	for _, s := range listed.summaries {
		for _, form := range shortForms(s) {
			forms = append(forms, form, path.Base(form))
			byForm[form], byForm[path.Base(form)] = s.ID, s.ID
		}
	}
	meant, found := config.Closest(typed, forms)
	if !found || byForm[meant] == typed {
		return ""
	}
	return "\nDid you mean " + core.OneLine(byForm[meant]) + "?"
}
