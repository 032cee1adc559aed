package starter

import (
	"context"
	"crypto/rand"
	"fmt"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/model"
	"github.com/interlock-ops/interlock/internal/remote"
)

// outagePatience lets a wait outlast a restart of Temporal or of the worker.
const outagePatience = time.Minute

type waitFlags struct {
	wait, abortOnTimeout bool
	timeout              config.Duration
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
	return gravest(errs)
}

// follower shows one operation's progress.
type follower struct {
	*app
	run *remote.Run
	// named puts the id on each line, for when several are followed.
	named bool
	// tabled leaves a steady outcome to the table that follows.
	tabled bool
	// ownSpec is set if only the outcome of generation will do.
	ownSpec    bool
	generation int
	seq        int
	latest     model.Status
	// accepted is set once the operation has taken the request.
	accepted bool
}

// confirm waits for an operation to answer a request, and then for the outcome if the flags say so.
func (a *app) confirm(ctx context.Context, f *follower, requestID string, flags waitFlags) error {
	receipt, err := f.receipt(ctx, requestID)
	// A worker reads the spec before any request, and may not allow it.
	if err != nil && f.ownSpec && f.latest.Phase == model.Failed && f.latest.Reason.Refusal() {
		f.emit(f.latest, func() { f.out.status(f.latest) })
		return outcome(f.latest)
	}
	if err != nil {
		return err
	}
	if !receipt.Accepted {
		return invalidf("%s refused: %s", f.run.ID, receipt.Message)
	}
	if f.accepted = true; !flags.wait {
		a.emit(f.latest, func() { a.out.linef("%s accepted; follow it with `interlock wait %[1]s`", f.run.ID) })
		return nil
	}
	f.generation, f.seq = receipt.Generation, receipt.Seq
	return f.awaitOutcome(ctx, flags)
}

func (f *follower) receipt(ctx context.Context, requestID string) (receipt model.Receipt, err error) {
	// An operation reads its controls between steps, and a step may be slow.
	for deadline := time.Now().Add(outagePatience); time.Now().Before(deadline); pause(ctx) {
		status, err := f.status(ctx, f.run)
		if f.named && f.mayPass(err) && ctx.Err() == nil {
			deadline = time.Now().Add(outagePatience)
			continue
		}
		if err != nil {
			return receipt, fmt.Errorf("the request for %s is stored, and will be acted on, but: %w", f.run.ID, err)
		}
		f.latest = status
		if receipt, answered := f.latest.Receipt(requestID); answered {
			return receipt, nil
		}
		if f.latest.Phase.Closed() {
			return receipt, exitf(exitFailed, "%s ended before it read the request: %s", f.run.ID, f.latest.Message)
		}
	}
	return receipt, exitf(exitGoesOn, "%s is in the middle of a step, and will read the request after it", f.run.ID)
}

// awaitOutcome shows progress until the operation settles, and then its status.
func (f *follower) awaitOutcome(ctx context.Context, flags waitFlags) error {
	waiting := ctx
	if flags.timeout > 0 {
		var cancel context.CancelFunc
		waiting, cancel = context.WithTimeout(ctx, time.Duration(flags.timeout))
		defer cancel()
	}
	superseded := func() bool { return f.ownSpec && f.latest.Generation > f.generation }
	err := f.until(waiting, func() bool {
		return superseded() || f.latest.Phase.Closed() || f.latest.Phase.Settled() && f.latest.ObservedGeneration >= f.generation
	})
	if err != nil && waiting.Err() == nil {
		return err
	}
	if err != nil && flags.abortOnTimeout && ctx.Err() == nil {
		err = f.abortUnlessBegun(ctx)
	}
	f.emit(f.latest, func() {
		if !f.tabled || f.latest.Phase != model.Steady {
			f.out.status(f.latest)
		}
	})
	switch {
	case err != nil:
		return exitf(exitGoesOn, "%s goes on; reattach with `interlock wait %[1]s`", f.run.ID)
	case superseded():
		return exitf(exitFailed, "%s was given something else to do before this spec had an outcome", f.run.ID)
	}
	return outcome(f.latest)
}

// until shows progress until done holds for the latest status.
func (f *follower) until(ctx context.Context, done func() bool) error {
	for {
		switch err := f.refresh(ctx); {
		case err == nil && done():
			return nil
		case err != nil && !f.mayPass(err):
			return err
		}
		if !pause(ctx) {
			return ctx.Err()
		}
	}
}

// refresh reads the status and then the events, so that those leading to it are shown.
func (f *follower) refresh(ctx context.Context) error {
	status, err := f.status(ctx, f.run)
	if err != nil {
		return err
	}
	if f.latest = status; status.Reason == model.WorkflowEnded || status.Seq <= f.seq {
		return nil
	}
	events, err := call(ctx, f.app, func(ctx context.Context) ([]model.Event, error) { return f.temporal.Events(ctx, *f.run, f.seq) })
	for _, event := range events {
		if f.seq = event.Seq; f.named {
			event.Message = f.run.ID + ": " + event.Message
		}
		f.progress.event(event, time.TimeOnly)
	}
	return err
}

// abortUnlessBegun returns nil once the operation has been aborted.
func (f *follower) abortUnlessBegun(ctx context.Context) error {
	control := model.Control{RequestID: rand.Text(), UnlessBegun: true, By: whoami() + ", when the wait timed out"}
	if err := f.signal(ctx, f.run.ID, model.SignalAbort, control); err != nil {
		return err
	}
	receipt, err := f.receipt(ctx, control.RequestID)
	if err != nil {
		return err
	}
	if !receipt.Accepted {
		f.progress.linef("%s is not aborted: %s", f.run.ID, receipt.Message)
		return context.DeadlineExceeded
	}
	return f.until(ctx, func() bool { return f.latest.Phase.Settled() })
}
