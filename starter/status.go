package starter

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"go.temporal.io/api/workflow/v1"
	"go.temporal.io/api/workflowservice/v1"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/decide"
	"github.com/interlock-ops/interlock/internal/model"
	"github.com/interlock-ops/interlock/internal/remote"
)

func (a *app) statusCommand() *cobra.Command {
	var watch bool
	command := &cobra.Command{
		Use:     "status [ID]",
		Short:   "Show all operations, or one in full",
		Long:    "Status shows all operations, or one in full. It exits 0 whatever their phase; wait exits with an outcome.",
		Example: "  interlock status fleet/us-east-1/render -o json",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			ctx := command.Context()
			if err := a.connectQuietly(ctx); err != nil {
				return err
			}
			if len(args) == 0 {
				return a.showAll(ctx, watch)
			}
			if report, found := a.unfollowed(ctx, args[0]); found && (!watch || report.Phase.Closed()) {
				status := decide.Status(args[0], report)
				a.emit(status, func() { a.out.status(status) })
				return nil
			}
			if !watch {
				return a.showOne(ctx, &remote.Run{ID: args[0]}, false)
			}
			run, err := a.open(ctx, args[0])
			if err != nil {
				return err
			}
			return a.showOne(ctx, run, true)
		},
	}
	command.Flags().BoolVarP(&watch, "watch", "w", false, "show it again at each change")
	return command
}

func (a *app) showOne(ctx context.Context, run *remote.Run, watch bool) error {
	info, err := call(ctx, a, func(ctx context.Context) (*workflow.WorkflowExecutionInfo, error) {
		return a.temporal.Describe(ctx, run)
	})
	if err != nil {
		return known(run.ID, err)
	}
	f := &follower{app: a, run: run}
	if err = a.findWorker(ctx); err == nil {
		f.latest, err = a.status(ctx, run)
	}
	if codeOf(err) == exitUnreachable {
		f.latest = model.NewStatus(remote.Summary(info), "This is how it last stood: no worker is there to say more.")
	} else if err != nil {
		return err
	}
	show := func() { a.emit(f.latest, func() { a.out.status(f.latest) }) }
	show()
	if err != nil || !watch {
		return err
	}
	f.seq = f.latest.Seq
	shown := f.latest.Summary
	err = f.until(ctx, func() bool {
		if f.latest.Summary != shown && (a.wantsJSON() || f.latest.Phase.Settled()) {
			show()
		}
		shown = f.latest.Summary
		return f.latest.Phase.Closed()
	})
	return unlessInterrupted(ctx, err)
}

func (a *app) showAll(ctx context.Context, watch bool) error {
	var shown []model.Summary
	for ticks := time.Tick(time.Second); ; {
		summaries, err := a.list(ctx)
		if err != nil {
			return unlessInterrupted(ctx, err)
		}
		if shown == nil || !slices.Equal(summaries, shown) {
			a.emit(summaries, func() { a.out.table(summaries) })
		}
		if shown = summaries; !watch {
			return nil
		}
		select {
		case <-ticks:
		case <-ctx.Done():
			return nil
		}
	}
}

// unlessInterrupted is for a command that runs until the user stops it.
func unlessInterrupted(ctx context.Context, err error) error {
	if ctx.Err() == nil {
		return err
	}
	return nil
}

// list returns the latest workflow of each operation. It needs no worker.
func (a *app) list(ctx context.Context) ([]model.Summary, error) {
	request := &workflowservice.ListWorkflowExecutionsRequest{
		Query: "WorkflowType IN ('" + strings.Join(config.Kinds(), "', '") + "') AND ExecutionStatus != 'ContinuedAsNew'",
	}
	latest := map[string]*workflow.WorkflowExecutionInfo{}
	for more := true; more; more = len(request.NextPageToken) > 0 {
		page, err := call(ctx, a, func(ctx context.Context) (*workflowservice.ListWorkflowExecutionsResponse, error) {
			return a.temporal.Client.ListWorkflow(ctx, request)
		})
		if err != nil {
			return nil, err
		}
		for _, info := range page.GetExecutions() {
			// One that forwards to the right id would show its operation twice.
			id := info.GetExecution().GetWorkflowId()
			if remote.Summary(info).ID == id && info.GetStartTime().AsTime().After(latest[id].GetStartTime().AsTime()) {
				latest[id] = info
			}
		}
		request.NextPageToken = page.GetNextPageToken()
	}
	summaries := []model.Summary{}
	for info := range maps.Values(latest) {
		summaries = append(summaries, remote.Summary(info))
	}
	slices.SortFunc(summaries, func(a, b model.Summary) int { return cmp.Compare(a.ID, b.ID) })
	return summaries, nil
}

func (a *app) waitCommand() *cobra.Command {
	flags := waitFlags{wait: true}
	command := &cobra.Command{
		Use:   "wait ID",
		Short: "Follow an operation until it has an outcome, and exit with its code",
		Args:  cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) (err error) {
			ctx := command.Context()
			if err := a.connectToWorker(ctx); err != nil {
				return err
			}
			run, err := a.open(ctx, args[0])
			if err != nil {
				return err
			}
			f := &follower{app: a, run: run}
			if f.latest, err = a.status(ctx, f.run); err != nil {
				return err
			}
			f.seq = f.latest.SettledSeq
			return f.awaitOutcome(ctx, flags)
		},
	}
	flags.registerTimeout(command)
	return command
}

func (a *app) historyCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "history ID",
		Short: "Show an operation's audit trail, with the proof for each step",
		Args:  cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			ctx := command.Context()
			if err := a.connectToWorker(ctx); err != nil {
				return err
			}
			events, err := call(ctx, a, func(ctx context.Context) ([]model.Event, error) {
				return a.temporal.Events(ctx, remote.Run{ID: args[0]}, 0)
			})
			if report, found := a.unfollowed(ctx, args[0]); found {
				events, err = decide.Trail(events, report), remote.IgnoreNotFound(err)
			}
			if err != nil {
				return known(args[0], err)
			}
			a.emit(events, func() { a.out.trail(events) })
			return nil
		},
	}
}
