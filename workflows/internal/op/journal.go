package op

import (
	"go.temporal.io/sdk/workflow"

	"github.com/interlock-ops/interlock/internal/core"
)

// Note adds to the audit trail. With something to tell, an operation is steady no longer.
func (o *Op) Note(kind core.EventType, message string, evidence ...core.Evidence) {
	if o.state.Status.Phase == core.Steady {
		o.showRunning("", message)
	}
	o.journal(core.Event{Type: kind, Message: message, Evidence: evidence})
}

// Relay adds another workflow's event to the audit trail, with its own time. That workflow has logged it.
func (o *Op) Relay(event core.Event) {
	o.state.Status.Seq++
	event.Seq, event.Message = o.state.Status.Seq, core.OneLine(event.Message)
	o.events = append(o.events, event)
}

func (o *Op) journal(event core.Event) {
	event.At, event.Message = o.Now(), core.OneLine(event.Message)
	o.Relay(event)

	// The SDK's logger is silent on replay, and adds the workflow's id and type.
	logger := workflow.GetLogger(o.ctx)
	log := logger.Info
	if event.Type == core.EventHalted || event.Phase == core.Failed {
		log = logger.Warn
	}
	log(event.Message, "event", string(event.Type), "phase", string(o.state.Status.Phase), "reason", string(event.Reason))
}

// trail answers the history query with this run's events after a given one.
func (o *Op) trail(after int) (core.Trail, error) {
	trail := core.Trail{Events: []core.Event{}}
	if first := o.state.Status.Seq - len(o.events) + 1; after+1 < first {
		trail.PreviousRunID = workflow.GetInfo(o.ctx).ContinuedExecutionRunID
	}
	for _, event := range o.events {
		if event.Seq > after {
			trail.Events = append(trail.Events, event)
		}
	}
	return trail, nil
}
