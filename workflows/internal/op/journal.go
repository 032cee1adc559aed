package op

import (
	"go.temporal.io/sdk/workflow"

	"github.com/interlock-ops/interlock/internal/model"
)

// Note adds to the audit trail. With something to tell, an operation is steady no longer.
func (o *Op) Note(kind model.EventType, message string, evidence ...model.Evidence) {
	if o.state.Status.Phase == model.Steady {
		o.showRunning("", message)
	}
	o.journal(model.Event{Type: kind, Message: message, Evidence: evidence})
}

func (o *Op) journal(event model.Event) {
	o.state.Status.Seq++
	event.Seq, event.At, event.Message = o.state.Status.Seq, o.Now(), model.OneLine(event.Message)
	o.events = append(o.events, event)

	// The SDK's logger is silent on replay, and adds the workflow's id and type.
	logger := workflow.GetLogger(o.ctx)
	log := logger.Info
	if event.Type == model.EventHalted || event.Phase == model.Failed {
		log = logger.Warn
	}
	log(event.Message, "event", string(event.Type), "phase", string(o.state.Status.Phase), "reason", string(event.Reason))
}

// trail answers the history query with this run's events after a given one.
func (o *Op) trail(after int) (model.Trail, error) {
	trail := model.Trail{Events: []model.Event{}}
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
