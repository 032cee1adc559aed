package op

import (
	"encoding/json"
	"errors"
	"slices"

	"go.temporal.io/sdk/interceptor"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/interlock-ops/interlock/internal/core"
)

// Inbox gives a workflow its signals and updates in the order sent. The SDK has a channel
// for each name, and so cannot tell an apply and then a destroy from the reverse.
type Inbox struct {
	interceptor.WorkflowInboundInterceptorBase
	// ctx is the workflow's own, which a cancel ends.
	ctx workflow.Context
	// arrived has no payload for a signal, which waits in its channel.
	arrived    []Message
	cancelRead bool
}

// Message is a signal or an update. Its payload is nil if it has none, or none that is JSON.
type Message struct {
	Signal  string
	Payload json.RawMessage

	// update is set for one, and reply once it has been accepted.
	update bool
	reply  workflow.Settable
	// cancel marks the abort that a cancel of the workflow reads as.
	cancel bool
}

// Answer tells the sender of an update what came of it.
func (m Message) Answer(said string, err error) {
	if m.reply != nil {
		m.reply.Set(said, err)
	}
}

// Interceptor must be given to every worker, and every replayer, of operations.
func Interceptor() interceptor.WorkerInterceptor { return &inboxes{} }

type inboxes struct {
	interceptor.WorkerInterceptorBase
}

func (*inboxes) InterceptWorkflow(_ workflow.Context, next interceptor.WorkflowInboundInterceptor) interceptor.WorkflowInboundInterceptor {
	return &Inbox{WorkflowInboundInterceptorBase: interceptor.WorkflowInboundInterceptorBase{Next: next}}
}

type inboxKey struct{}

// ExecuteWorkflow implements the interceptor.
func (in *Inbox) ExecuteWorkflow(ctx workflow.Context, input *interceptor.ExecuteWorkflowInput) (any, error) {
	in.ctx = ctx
	return in.WorkflowInboundInterceptorBase.ExecuteWorkflow(workflow.WithValue(ctx, inboxKey{}, in), input)
}

// HandleSignal implements the interceptor.
func (in *Inbox) HandleSignal(ctx workflow.Context, input *interceptor.HandleSignalInput) error {
	in.arrived = append(in.arrived, Message{Signal: input.SignalName})
	return in.WorkflowInboundInterceptorBase.HandleSignal(ctx, input)
}

// InboxOf returns the inbox of the workflow that a context belongs to.
func InboxOf(ctx workflow.Context) *Inbox {
	in, ok := ctx.Value(inboxKey{}).(*Inbox)
	if !ok {
		panic("op: the worker lacks op.Interceptor")
	}
	return in
}

// AcceptUpdates takes an update of each name too, and has it wait for its [Message.Answer].
// One that validate objects to is refused before it reaches the history.
func (in *Inbox) AcceptUpdates(validate func(Message) error, names ...string) (err error) {
	for _, name := range names {
		handle := func(ctx workflow.Context, payload json.RawMessage) (said string, err error) {
			answer, reply := workflow.NewFuture(ctx)
			in.arrived = append(in.arrived, Message{Signal: name, Payload: payload, update: true, reply: reply})
			err = answer.Get(ctx, &said)
			return said, refusal(err)
		}
		options := workflow.UpdateHandlerOptions{Validator: func(payload json.RawMessage) error {
			// The messages ahead of it may change the answer.
			if in.Waiting() {
				return nil
			}
			return refusal(validate(Message{Signal: name, Payload: payload, update: true}))
		}}
		err = errors.Join(err, workflow.SetUpdateHandlerWithOptions(in.ctx, name, handle, options))
	}
	return err
}

func refusal(err error) error {
	if err == nil {
		return nil
	}
	return temporal.NewNonRetryableApplicationError("refused: "+core.Clip(err.Error(), longestText), "Refused", nil)
}

// FinishUpdates lets the updates that have been answered return, as they must before a run ends.
func (in *Inbox) FinishUpdates(ctx workflow.Context) {
	_ = workflow.Await(ctx, func() bool { return in.Waiting() || workflow.AllHandlersFinished(ctx) }) // No caller's context is cancelled.
}

// Waiting reports whether there is a message.
func (in *Inbox) Waiting() bool { return len(in.arrived) > 0 || in.ctx.Err() != nil && !in.cancelRead }

// Take returns the oldest message. A cancel of the workflow reads as an abort.
func (in *Inbox) Take() (m Message, ok bool) {
	if !in.Waiting() {
		return m, false
	}
	if len(in.arrived) == 0 {
		in.cancelRead = true
		return Message{Signal: core.SignalAbort, Payload: json.RawMessage(`{"by":"a cancel of the workflow"}`), cancel: true}, true
	}
	m = in.arrived[0]
	in.arrived = slices.Delete(in.arrived, 0, 1)
	if !m.update {
		workflow.GetSignalChannel(in.ctx, m.Signal).ReceiveAsync(&m.Payload)
	}
	return m, true
}
