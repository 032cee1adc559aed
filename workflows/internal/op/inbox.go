package op

import (
	"encoding/json"
	"slices"

	"go.temporal.io/sdk/interceptor"
	"go.temporal.io/sdk/workflow"

	"github.com/interlock-ops/interlock/internal/core"
)

// inbox gives an operation its signals in the order sent. The SDK has a channel
// for each name, and so cannot tell an apply and then a destroy from the reverse.
type inbox struct {
	interceptor.WorkflowInboundInterceptorBase
	// ctx is the workflow's own, which a cancel ends.
	ctx        workflow.Context
	arrived    []string
	cancelRead bool
}

// message is a signal. Its payload is nil if it has none, or none that is JSON.
type message struct {
	signal  string
	payload json.RawMessage
}

// Interceptor must be given to every worker, and every replayer, of operations.
func Interceptor() interceptor.WorkerInterceptor { return &inboxes{} }

type inboxes struct {
	interceptor.WorkerInterceptorBase
}

func (*inboxes) InterceptWorkflow(_ workflow.Context, next interceptor.WorkflowInboundInterceptor) interceptor.WorkflowInboundInterceptor {
	in := &inbox{}
	in.Next = next
	return in
}

type inboxKey struct{}

func (in *inbox) ExecuteWorkflow(ctx workflow.Context, input *interceptor.ExecuteWorkflowInput) (any, error) {
	in.ctx = ctx
	return in.Next.ExecuteWorkflow(workflow.WithValue(ctx, inboxKey{}, in), input)
}

func (in *inbox) HandleSignal(ctx workflow.Context, input *interceptor.HandleSignalInput) error {
	in.arrived = append(in.arrived, input.SignalName)
	return in.Next.HandleSignal(ctx, input)
}

func inboxOf(ctx workflow.Context) *inbox {
	in, ok := ctx.Value(inboxKey{}).(*inbox)
	if !ok {
		panic("op: the worker lacks op.Interceptor")
	}
	return in
}

func (in *inbox) waiting() bool { return len(in.arrived) > 0 || in.ctx.Err() != nil && !in.cancelRead }

// next takes the oldest message. A cancel of the workflow reads as an abort.
func (in *inbox) next() (m message, ok bool) {
	if !in.waiting() {
		return m, false
	}
	if len(in.arrived) == 0 {
		in.cancelRead = true
		return message{core.SignalAbort, json.RawMessage(`{"by":"a cancel of the workflow"}`)}, true
	}
	m.signal = in.arrived[0]
	in.arrived = slices.Delete(in.arrived, 0, 1)
	workflow.GetSignalChannel(in.ctx, m.signal).ReceiveAsync(&m.payload)
	return m, true
}
