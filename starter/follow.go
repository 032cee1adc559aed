package starter

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/interlock-ops/interlock/client"
	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
)

type waitFlags struct {
	wait, abortOnTimeout bool
	timeout              config.Duration
	// local is set if the operation ends with the command.
	local bool
	// tabled leaves a steady outcome to the table that follows.
	tabled bool
}

func (f *waitFlags) register(command *cobra.Command, byDefault bool) {
	command.Flags().BoolVar(&f.wait, "wait", byDefault, "wait for the outcome, and exit with its code")
	f.registerTimeout(command)
}

func (f *waitFlags) registerTimeout(command *cobra.Command) {
	command.Flags().Func("timeout", "wait, for at most this `duration`; the operation goes on", func(text string) error {
		f.wait = true
		return f.timeout.UnmarshalText([]byte(text))
	})
}

// each deals with several operations at once, so that none waits for another.
func each[T any](items []T, do func(T) error) error {
	errs := make([]error, len(items))
	var group sync.WaitGroup
	for i, item := range items {
		group.Go(func() { errs[i] = do(item) })
	}
	group.Wait()
	return mostSevere(errs)
}

// conclude shows that an operation has accepted a request, or its outcome if the flags say so.
func (a *app) conclude(ctx context.Context, op *client.Operation, flags waitFlags) error {
	if flags.wait {
		return a.awaitOutcome(ctx, op, flags)
	}
	a.summarize(op.Latest())
	a.emit(op.Latest(), func() { a.out.linef("%s accepted; follow it with `interlock wait %[1]s`", op.ID()) })
	return nil
}

// unaccepted returns the exit for a request that failed. If the operation ended over it, its status says why.
func (a *app) unaccepted(err error) error {
	ended, hasOutcome := errors.AsType[*client.OutcomeError](err)
	if !hasOutcome {
		return err
	}
	a.showStatus(ended.Status)
	return outcome(ended.Status)
}

// awaitOutcome shows progress until the operation settles, and then its status.
func (a *app) awaitOutcome(ctx context.Context, op *client.Operation, flags waitFlags) error {
	waiting := ctx
	if flags.timeout > 0 {
		var cancel context.CancelFunc
		waiting, cancel = context.WithTimeout(ctx, time.Duration(flags.timeout))
		defer cancel()
	}
	op.OnEvent = func(event core.Event) { a.showEvent(op.ID(), event) }
	op.OnStatus = a.showProgress
	_, err := op.Wait(waiting)
	a.progress.setFooter(nil)
	switch {
	case isOutcome(err):
	case waiting.Err() == nil:
		return err
	case flags.local:
		return a.endLocally(ctx, op, flags.timeout)
	case flags.abortOnTimeout && ctx.Err() == nil:
		err = a.abortUnlessBegun(ctx, op)
	}
	status := op.Latest()
	a.summarize(status)
	a.emit(status, func() {
		if !flags.tabled || status.Phase != core.Steady {
			a.out.status(status)
		}
	})
	switch {
	case !isOutcome(err):
		return exitf(exitGoesOn, "%s goes on; reattach with `interlock wait %[1]s`", op.ID())
	case errors.Is(err, client.ErrSuperseded):
		return err
	}
	return outcome(status)
}

// isOutcome reports whether a wait ended because the operation had an outcome, good or bad.
func isOutcome(err error) bool { return err == nil || errors.As(err, new(*client.OutcomeError)) }

func (a *app) abortUnlessBegun(ctx context.Context, op *client.Operation) error {
	_, err := op.AbortUnlessBegun(ctx, "when the wait timed out")
	refusal, refused := errors.AsType[*client.RefusedError](err)
	if refused {
		a.progress.linef("%s is not aborted: %s", op.ID(), refusal.Message)
	}
	return err
}

func (a *app) showStatus(status core.Status) {
	a.summarize(status)
	a.emit(status, func() { a.out.status(status) })
}

// summarize only warns of a failure, since the exit code has to be the operation's.
func (a *app) summarize(status core.Status) {
	if a.summary == nil {
		return
	}
	if _, err := fmt.Fprintf(a.summary, "# %s\n\n%s\n", core.Escape(status.ID), status.Markdown()); err != nil {
		a.progress.linef("The summary is not complete: %v", err)
	}
}

// showProgress keeps a table up to date below the events, as long as only one operation is followed.
func (a *app) showProgress(status core.Status) {
	if !a.several {
		a.progress.setFooter(progressLines(status.Progress))
	}
}

func (a *app) showEvent(id string, event core.Event) {
	if a.several {
		event.Message = id + ": " + event.Message
	}
	a.progress.event(event, time.TimeOnly)
}

func (a *app) showOutage(id string, err error) {
	if !a.several {
		a.progress.linef("%s has the request, but %v; still asking", id, err)
	}
}
