package core

import "time"

// Phase is where an operation stands.
type Phase string

// The phases. Halted keeps the workflow open.
const (
	Running   Phase = "Running"
	Waiting   Phase = "Waiting"
	Halted    Phase = "Halted"
	Steady    Phase = "Steady"
	Succeeded Phase = "Succeeded"
	Failed    Phase = "Failed"
	Aborted   Phase = "Aborted"
)

// Closed reports whether the operation has ended.
func (p Phase) Closed() bool { return p == Succeeded || p == Failed || p == Aborted }

// Settled reports whether the operation has an outcome to give to a caller who waits.
func (p Phase) Settled() bool { return p != Running && p != Waiting }

// Summary is the part of a status that listings show. It is kept in the
// workflow's memo, so that listing needs no worker.
type Summary struct {
	ID      string    `json:"id"`
	Kind    string    `json:"kind"`
	Phase   Phase     `json:"phase"`
	Reason  Reason    `json:"reason"`
	Message string    `json:"message"`
	Since   time.Time `json:"since"`
	// Count is set for a row that stands for drains which a listing has no room for.
	Count int `json:"count,omitempty"`
	// Size is set for a Fleet.
	Size FleetSize `json:"size,omitzero"`
	// Pause is set for the row of a pause.
	Pause Pause `json:"pause,omitzero"`
}

// FleetSize is a fleet's row in the table of all groups.
type FleetSize struct {
	Sizing Sizing `json:"sizing"`
	// Demand is the work that its source reports, and means something only with SizedByDemand.
	Demand float64 `json:"demand"`
	// Target and Ready are in units of capacity, and Draining in instances.
	Target   int `json:"target"`
	Ready    int `json:"ready"`
	Draining int `json:"draining"`
	// Busy and Idle count instances, if the demand source says which are busy.
	Busy int `json:"busy,omitempty"`
	Idle int `json:"idle,omitempty"`
}

// Sizing is what a fleet's target comes from.
type Sizing string

// The sizings. A fleet is held at its size while its demand cannot be read.
const (
	SizedByHand   Sizing = "Fixed"
	SizedByDemand Sizing = "Demand"
	SizeHeld      Sizing = "Held"
)

// Status answers the status query, and is an operation's result.
type Status struct {
	Summary
	Step string `json:"step"`
	// Next says what happens by itself, and what to type.
	Next string   `json:"next"`
	Halt *HaltRef `json:"halt"`
	// Generation counts the changes of spec; a destroy is one.
	Generation         int        `json:"generation"`
	ObservedGeneration int        `json:"observedGeneration"`
	Resources          []Resource `json:"resources"`
	Steps              []Step     `json:"steps"`
	// Progress is set for a Roll that has begun.
	Progress *Progress `json:"progress,omitempty"`
	// Revisions is set for a Deploy from before it first updates its service.
	Revisions *Revisions `json:"revisions,omitempty"`
	// Seq numbers the latest event of the audit trail, and SettledSeq the latest when it last had an outcome.
	Seq        int `json:"seq"`
	SettledSeq int `json:"settledSeq"`
	// Requests answers the latest controls that carried a request id.
	Requests []Receipt `json:"requests"`
}

// NewStatus returns a status whose lists are empty, and so not null in JSON.
func NewStatus(summary Summary, next string) Status {
	return Status{Summary: summary, Next: next, Resources: []Resource{}, Steps: []Step{}, Requests: []Receipt{}}
}

// Receipt returns the answer to a control, once the operation has read it.
func (s Status) Receipt(requestID string) (Receipt, bool) {
	for _, receipt := range s.Requests {
		if receipt.ID == requestID {
			return receipt, true
		}
	}
	return Receipt{}, false
}

// Fingerprint implements core.Fingerprinted.
func (s Status) Fingerprint() Fingerprint { return Fingerprint{Facts: Digest(s)} }

// Revisions has the ARNs of the task definitions between which a deploy moves its service.
type Revisions struct {
	// Previous served before the deploy. It is empty if none did, or if that was Target.
	Previous string `json:"previous,omitempty"`
	Target   string `json:"target"`
}

// HaltRef names a halt, and the proofs that an override may waive.
type HaltRef struct {
	ID     string  `json:"id"`
	Proofs []Proof `json:"proofs"`
	// Remedy is the part of the status's Next that is particular to this halt.
	Remedy string `json:"remedy,omitempty"`
}

// Resource is something outside that an operation holds or has to tell about.
type Resource struct {
	Type   string `json:"type"`
	ID     string `json:"id"`
	Role   string `json:"role"`
	Detail string `json:"detail"`
}

// Step is one of the latest steps of a runbook.
type Step struct {
	Name  string    `json:"name"`
	Phase Phase     `json:"phase"`
	Since time.Time `json:"since"`
}

// Receipt is an operation's answer to a control.
type Receipt struct {
	ID       string `json:"id"`
	Accepted bool   `json:"accepted"`
	// Message says why it was refused.
	Message    string `json:"message,omitempty"`
	Generation int    `json:"generation"`
	// Seq is the last event before the control took effect.
	Seq int `json:"seq"`
}

// EventType sorts the entries of an audit trail.
type EventType string

// The types of event.
const (
	EventControl   EventType = "Control"
	EventDone      EventType = "Done"
	EventDestroyed EventType = "Destroyed"
	EventNoticed   EventType = "Noticed"
	EventWaiting   EventType = "Waiting"
	EventHalted    EventType = "Halted"
	EventSettled   EventType = "Settled"
)

// Event is one entry of an operation's audit trail.
type Event struct {
	Seq  int       `json:"seq"`
	At   time.Time `json:"at"`
	Type EventType `json:"type"`
	// Phase is the one that a Settled event settles in.
	Phase    Phase      `json:"phase,omitempty"`
	Reason   Reason     `json:"reason,omitempty"`
	Message  string     `json:"message"`
	Evidence []Evidence `json:"evidence,omitempty"`
	// Changed marks the event of a call that changed something.
	Changed bool `json:"changed,omitempty"`
	// Resources names the pods or tasks that the event concerns.
	Resources []string `json:"resources,omitempty"`
}

// Trail answers the history query. Each run keeps its own events, and names
// the run that it continues.
type Trail struct {
	PreviousRunID string  `json:"previousRunId,omitempty"`
	Events        []Event `json:"events"`
}
