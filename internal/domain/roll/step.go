package roll

import (
	"time"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/drain"
)

// The steps that wait. Each has its own deadline, and a halt names one.
const (
	StepLook    = "look at the instances"
	stepConfirm = "confirm the group's state"
	stepPause   = "wait for the end of the pause"
	stepWindow  = "wait for a window"
	stepChecks  = "wait for the checks"
	stepLaunch  = "wait for the replacements"
	stepServing = "wait for the other instances"
	StepDrain   = "drain the instances"
	stepPatch   = "wait for the commands"
	stepReturn  = "wait for the instances to return"
	stepBake    = "bake the canary"
	stepApprove = "wait for approval"
)

// Observation is a roll's record brought up to date, and what to do next.
type Observation struct {
	Record Record `json:"record"`
	Step   Step   `json:"step"`
	// Events tell what has changed in the record. Advanced is set if that gives every wait its time again.
	Events    []core.Event    `json:"events,omitempty"`
	Advanced  bool            `json:"advanced,omitempty"`
	Progress  *core.Progress  `json:"progress,omitempty"`
	Resources []core.Resource `json:"resources,omitempty"`
}

// Fingerprint implements core.Fingerprinted.
func (o Observation) Fingerprint() core.Fingerprint {
	detail := core.Digest(o.Step.Verdict.Message) + core.Digest(o.Resources)
	o.Step.Verdict.Message, o.Events, o.Advanced, o.Resources = "", nil, false, nil
	return core.Fingerprint{Facts: core.Digest(o), Detail: detail}
}

// Step is one thing to do. If it has no request and no outcome, it is a wait.
type Step struct {
	Name string `json:"name,omitempty"`
	// Verdict says what is waited for, or how the roll has ended.
	Verdict core.Verdict `json:"verdict,omitzero"`
	// Timeout turns a wait into a halt. Until is set for one that only time ends.
	Timeout time.Duration `json:"timeout,omitempty"`
	Until   time.Time     `json:"until,omitzero"`
	Outcome core.Phase    `json:"outcome,omitempty"`

	Mark     *MarkRequest   `json:"mark,omitempty"`
	Prepare  *GroupRequest  `json:"prepare,omitempty"`
	Restore  *GroupRequest  `json:"restore,omitempty"`
	Launch   *Launch        `json:"launch,omitempty"`
	Cancel   *CancelRequest `json:"cancel,omitempty"`
	Patch    *PatchRequest  `json:"patch,omitempty"`
	Submit   []drain.Notice `json:"submit,omitempty"`
	Withdraw *Withdrawal    `json:"withdraw,omitempty"`
}

// Choose notes the run for which a change to a group is meant.
func (s *Step) Choose(run string) {
	switch {
	case s.Prepare != nil:
		s.Prepare.Run = run
	case s.Restore != nil:
		s.Restore.Run = run
	case s.Launch != nil:
		s.Launch.Run = run
	case s.Cancel != nil:
		s.Cancel.Run = run
	}
}

// Withdrawal takes back one request for some instances.
type Withdrawal struct {
	Request     string   `json:"request"`
	InstanceIDs []string `json:"instanceIds"`
}

// firstOf returns the step of the first rule that has one.
func firstOf(rules ...func() *Step) *Step {
	for _, rule := range rules {
		if step := rule(); step != nil {
			return step
		}
	}
	return nil
}

// mostUrgent returns the first wait that halts, or else the first. It passes over nil.
func mostUrgent(waits []*Step) (first *Step) {
	for _, wait := range waits {
		if wait != nil && wait.Verdict.State == core.Blocked {
			return wait
		}
		if first == nil {
			first = wait
		}
	}
	return first
}
