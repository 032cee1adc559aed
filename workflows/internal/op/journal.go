package op

import (
	"go.temporal.io/sdk/workflow"

	"github.com/interlock-ops/interlock/internal/core"
)

// Note adds to the audit trail.
func (o *Op) Note(kind core.EventType, message string, evidence ...core.Evidence) {
	o.stir(message)
	o.journal(core.Event{Type: kind, Message: message, Evidence: evidence})
}

// NoteTermination is Note for what a drain has done, whose shard has put that in the audit log.
func (o *Op) NoteTermination(message string, evidence ...core.Evidence) {
	o.stir(message)
	o.log(core.Event{Type: core.EventDestroyed, Message: message, Evidence: evidence})
}

// stir is for an operation that has something to tell, and so is steady no longer.
func (o *Op) stir(message string) {
	if o.state.Status.Phase == core.Steady {
		o.showRunning("", message)
	}
}

// Relay adds another workflow's event to the audit trail, with its own time. That workflow has logged it.
func (o *Op) Relay(event core.Event) {
	o.state.Status.Seq++
	event.Seq, event.Message = o.state.Status.Seq, core.OneLine(event.Message)
	o.events = append(o.events, event)
}

// journal adds an event to the operation's history, and to the audit log too if it tells of a change or of the end.
func (o *Op) journal(event core.Event) {
	entry := o.log(event)
	if event.Type == core.EventDone || event.Type == core.EventDestroyed || event.Phase.Closed() && !o.Follows {
		o.audit(entry)
	}
}

// log adds an event to the operation's history and to the worker's log.
func (o *Op) log(event core.Event) core.AuditEntry {
	event.At = o.Now()
	o.Relay(event)

	// The SDK's logger is silent on replay, and adds the workflow's id and type.
	logger := workflow.GetLogger(o.ctx)
	write := logger.Info
	if event.Type == core.EventHalted || event.Phase == core.Failed {
		write = logger.Warn
	}
	entry := o.entryOf(event)
	logged := entry
	logged.Phase = o.state.Status.Phase
	write(entry.Message, logged.LogFields()...)
	return entry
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
