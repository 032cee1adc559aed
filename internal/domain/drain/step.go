package drain

import (
	"slices"
	"time"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
)

// Action is the stable key of something that a drain does. Each is one activity.
type Action string

// The actions of a phase.
const (
	Permit           Action = "Permit"
	Reserve          Action = "Reserve"
	Verify           Action = "Verify"
	CompleteHooks    Action = "CompleteHooks"
	Terminate        Action = "Terminate"
	AwaitTermination Action = "AwaitTermination"
	Recover          Action = "Recover"
	Release          Action = "Release"
)

// The actions of one source. Done is none, and follows Evacuate.
const (
	Find     Action = "Find"
	Cordon   Action = "Cordon"
	Evacuate Action = "Evacuate"
	Done     Action = "Done"
	Guard    Action = "Guard"
	Restore  Action = "Restore"
)

// The actions that go on in the background.
const (
	Admit       Action = "Admit"
	Place       Action = "Place"
	Count       Action = "Count"
	Watch       Action = "Watch"
	Heartbeat   Action = "Heartbeat"
	Launch      Action = "Launch"
	NotifyFleet Action = "NotifyFleet"
	Show        Action = "Show"
)

// Passive reports whether an action only watches, so that nothing waits for it.
func (a Action) Passive() bool { return a == Watch || a == Guard }

// Acts reports whether an action is never cut short, because what follows must know what it did.
func (a Action) Acts() bool {
	return slices.Contains([]Action{Count, Cordon, CompleteHooks, Terminate, Restore, Release}, a)
}

// Repeats reports whether an action's activity returns after one try, so that its shard has to pace it.
func (a Action) Repeats() bool {
	return a.Acts() || slices.Contains([]Action{Verify, Heartbeat, NotifyFleet, Show}, a)
}

// Key names a step.
type Key struct {
	Action Action     `json:"action"`
	Source SourceName `json:"source,omitempty"`
}

func (k Key) String() string {
	if k.Source == "" {
		return string(k.Action)
	}
	return string(k.Action) + " " + string(k.Source)
}

// apiLimit serves the steps that depend only on an API's answering.
const apiLimit = 10 * time.Minute

// Limit is how long a step may be pending before it is blocked.
func (k Key) Limit(policy config.DrainPolicy) time.Duration {
	timeout := time.Duration(policy.Timeout)
	switch {
	case k.Action == Reserve:
		return timeout + 3*apiLimit // That is one phase of a drain ahead of it.
	case k == Key{Cordon, Commands}:
		return min(timeout, apiLimit)
	case k.Action == Evacuate, k.Action == Launch, k.Action == Recover, k == Key{Restore, Commands}:
		return timeout
	}
	return apiLimit
}

// Step is a drain's time in one step.
type Step struct {
	Key
	Since   time.Time    `json:"since"`
	Verdict core.Verdict `json:"verdict,omitzero"`
	// BlockedAt is when its verdict became Blocked.
	BlockedAt time.Time `json:"blockedAt,omitzero"`
	// Seen stands for the activity's own last verdict, before any time limit.
	Seen core.Fingerprint `json:"seen,omitzero"`
	// Milestone is that of the last result.
	Milestone string    `json:"milestone,omitempty"`
	Failures  int       `json:"failures,omitempty"`
	RetryAt   time.Time `json:"retryAt,omitzero"`
}

// restart gives a step all its time again, and has it report at once unless it is passive.
func (s *Step) restart(now time.Time) {
	*s = Step{Key: s.Key, Since: now}
	if s.Action.Passive() {
		s.Seen, s.RetryAt = Quiet().Fingerprint(), NextSecond(now)
	}
}

// NextSecond gathers passive steps into few batches, and spares a short drain them altogether.
func NextSecond(now time.Time) time.Time { return now.Truncate(time.Second).Add(time.Second) }

// enter begins a step, unless the drain is in it already.
func (d *Drain) enter(key Key, now time.Time) {
	if slices.ContainsFunc(d.Steps, func(step *Step) bool { return step.Key == key }) {
		return
	}
	step := &Step{Key: key}
	step.restart(now)
	d.Steps = append(d.Steps, step)

	switch key.Action {
	case Count:
		d.takeSlots()
	case Release:
		d.dropSlots()
	case Restore:
		// A new cause may cut it short, and can then count on nothing.
		d.startOver()
		d.editSource(key.Source, func(p *Progress) { p.Restored = false })
	default:
	}
}

// startOver forgets what has been shown of the instance, but not what has been done to it.
func (d *Drain) startOver() {
	d.Permitted = false
	for _, source := range Sources() {
		d.restartSource(source.Name, "")
	}
}

// Attempt is one try at a step.
type Attempt struct {
	Began time.Time
	// touchedBefore is set if an earlier attempt may have acted.
	touchedBefore bool
}

// Begin returns what a step's activity needs to know. Until it answers, a step
// that disrupts is taken to have acted. Marker is called if commands need a new one.
func (d *Drain) Begin(step *Step, now time.Time, marker func() string) (Instance, Attempt) {
	if step.Key == (Key{Cordon, Commands}) && d.Command.Marker == "" {
		d.Command.Marker = marker()
	}
	if step.Action == Reserve {
		d.setSlot(d.NextBudget(), SlotAsked)
	}
	in := d.Instance
	in.Causes, in.Since, in.Sources = d.Asking(), step.Since, d.sourcesWithHistory()

	attempt := Attempt{Began: now}
	switch step.Action {
	case Cordon:
		attempt.touchedBefore = d.Sources[step.Source].Touched
		d.editSource(step.Source, func(p *Progress) { p.Touched, p.Unsure = true, p.Unsure || !p.Touched })
	case Terminate:
		attempt.touchedBefore = d.Committed()
		d.Termination = TerminationSent
	default:
	}
	return in, attempt
}

// sourcesWithHistory copies what an activity may need of the sources' progress, which is little in a storm.
func (d *Drain) sourcesWithHistory() map[SourceName]Progress {
	sources := map[SourceName]Progress{}
	for _, source := range Sources() {
		progress := d.Sources[source.Name]
		progress.Next, progress.Left = "", ""
		if progress != (Progress{}) {
			sources[source.Name] = progress
		}
	}
	return sources
}
