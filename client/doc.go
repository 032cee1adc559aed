// Package client runs Interlock's operations from Go. The command line is built on it.
//
// [Client.Apply] sends a spec, and [Operation.Wait] waits for the outcome of that spec:
//
//	op, err := c.Apply(ctx, spec)
//	if err != nil {
//		return err
//	}
//	status, err := op.Wait(ctx)
//
// The error is nil only if the operation succeeded or is steady. [ErrHalted] means that it needs a person,
// who can answer with [Client.Retry], [Client.Override] or [Client.Abort]. An operation runs in Temporal, so
// it goes on when a context ends or the program exits.
//
// A Temporal workflow must not call a [Client]. It uses [StartFromWorkflow].
package client
