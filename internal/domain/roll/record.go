package roll

import (
	"errors"
	"slices"
	"time"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/observed"
)

// This file has a roll's memory. Running workflows replay its methods, so a change to one needs workflow.GetVersion.

// Record is all that a roll remembers.
type Record struct {
	// Token and Serial make the keys of requests, which never repeat.
	Token  string `json:"token"`
	Serial int    `json:"serial,omitempty"`
	// Round changes whenever the checks and the probes have to run again.
	Round int `json:"round,omitempty"`
	// Applied is when the spec came. What its author did just before may take a while to show.
	Applied time.Time `json:"applied"`
	// Work stands for what that spec does to which instances.
	Work string `json:"work,omitempty"`
	// Halted is set while the operation is, and Paused while it waits for a window or an approval.
	Halted bool `json:"halted,omitempty"`
	Paused bool `json:"paused,omitempty"`
	// Rewound is that of the last Request that had one.
	Rewound string `json:"rewound,omitempty"`
	// Marked is set while a node may have a mark of the roll's.
	Marked bool `json:"marked,omitempty"`
	// Ending is set once the roll only undoes what it can.
	Ending *Ending `json:"ending,omitempty"`

	Groups []*GroupRecord `json:"groups,omitempty"`
	Pass   Pass           `json:"pass,omitzero"`
	Batch  *Batch         `json:"batch,omitempty"`
	// Launch is on record from before it is sent until it has an answer.
	Launch *Launch `json:"launch,omitempty"`
	// PatchedAt is when commands were last sent with no answer.
	PatchedAt time.Time `json:"patchedAt,omitzero"`
}

// Ending is why a roll stops before it is done.
type Ending struct {
	Phase   core.Phase  `json:"phase"`
	Reason  core.Reason `json:"reason,omitempty"`
	Message string      `json:"message,omitempty"`
	// Kept are the instances that stay out of service, because their commands failed.
	Kept []string `json:"kept,omitempty"`
}

// Pass is one run through the instances. A roll that watches makes many.
type Pass struct {
	Began time.Time `json:"began,omitzero"`
	// Newest is the latest launch among the instances at that time, by EC2's clock.
	Newest time.Time `json:"newest,omitzero"`
	// Admitted is set once a batch has passed its checks.
	Admitted bool `json:"admitted,omitempty"`
	// Done counts the instances by zone, and Patched names those that were kept.
	Done    map[string]int `json:"done,omitempty"`
	Patched []string       `json:"patched,omitempty"`
	// Batches counts those that have ended, and Spent is the time that they took.
	Batches int           `json:"batches,omitempty"`
	Spent   time.Duration `json:"spent,omitempty"`
	Canary  Canary        `json:"canary,omitzero"`
	// Unproven are the replacements after which the checks have yet to pass.
	Unproven []string `json:"unproven,omitempty"`
	// Setbacks counts the times since the last batch that somebody took its replacements away.
	Setbacks int `json:"setbacks,omitempty"`
}

// Canary is how far the first instances have proved themselves.
type Canary struct {
	InstanceIDs []string `json:"instanceIds,omitempty"`
	// Rolled counts the instances that were replaced or patched for it.
	Rolled int `json:"rolled,omitempty"`
	// Losses counts the times that one of its instances has gone during the bake.
	Losses      int       `json:"losses,omitempty"`
	BakingSince time.Time `json:"bakingSince,omitzero"`
	Baked       bool      `json:"baked,omitempty"`
	// Awaiting is set while it waits for an answer.
	Awaiting bool `json:"awaiting,omitempty"`
	Approved bool `json:"approved,omitempty"`
	Passed   bool `json:"passed,omitempty"`
}

// GroupRecord is what a roll knows of one Auto Scaling group.
type GroupRecord struct {
	Name string `json:"name"`
	// Roles are where its instances served when the pass began.
	Roles *observed.Roles `json:"roles,omitempty"`
	// Target stands for what it launches. Sighted is another, which counts once every read must show it.
	Target    string    `json:"target,omitempty"`
	Sighted   string    `json:"sighted,omitempty"`
	SightedAt time.Time `json:"sightedAt,omitzero"`

	// Surge is nil unless the roll has changed the group, or is about to.
	Surge      *Surge    `json:"surge,omitempty"`
	RestoredAt time.Time `json:"restoredAt,omitzero"`
}

// Surge is what a roll has changed in a group.
type Surge struct {
	Tag
	// Written is the tag's value as it was last set, and WrittenAt the time of the last attempt.
	Written   string    `json:"written,omitempty"`
	WrittenAt time.Time `json:"writtenAt,omitzero"`
	// ResumesLaunches follows the tag's StopsLaunches, until every read shows that the group may launch again.
	ResumesLaunches bool `json:"resumesLaunches,omitempty"`
	// Window is the consistency window, for a workflow that has to resume the launches without an observation.
	Window time.Duration `json:"window,omitempty"`
	// ResumeAt is set from a halt that came while they were stopped, until they have been resumed.
	ResumeAt time.Time `json:"resumeAt,omitzero"`
	// CancelFailure is why they were stopped in vain. They are not stopped again until a person retries.
	CancelFailure *core.Verdict `json:"cancelFailure,omitempty"`

	// Desired is the capacity that the roll's own calls explain, and ChangedAt when that last changed.
	Desired   int       `json:"desired"`
	ChangedAt time.Time `json:"changedAt,omitzero"`
	// Spares are the instances by which it exceeds the owner's size.
	Spares []string `json:"spares,omitempty"`
	// Removed have lately been terminated. A read that still shows one is stale.
	Removed []string      `json:"removed,omitempty"`
	Failure *core.Verdict `json:"failure,omitempty"`
}

func (s *Surge) surplus() int { return s.Desired - s.Size }

func (s *Surge) mayHaveStoppedLaunches() bool {
	return s.StopsLaunches || s.ResumesLaunches && s.Written != s.String()
}

// Purpose is what a batch is for.
type Purpose string

const (
	// ToRoll replaces or patches instances.
	ToRoll Purpose = "Roll"
	// ToRollBack replaces the roll's own latest replacements, which may be why a check fails, or sick instances in their way.
	ToRollBack Purpose = "RollBack"
	// ToTrim removes spares.
	ToTrim Purpose = "Trim"
)

// Batch is the instances that a roll is working on.
type Batch struct {
	Purpose Purpose `json:"purpose"`
	// Group is empty for a roll in place.
	Group string  `json:"group,omitempty"`
	Items []*Item `json:"items"`
	// Sick is set if the instances did not serve to begin with.
	Sick bool `json:"sick,omitempty"`
	// Newest is as in a Pass.
	Newest time.Time `json:"newest,omitzero"`
	// Began is set once the checks have let it begin, and Rolled once its last instance is done.
	Began  time.Time `json:"began,omitzero"`
	Rolled bool      `json:"rolled,omitempty"`
	// Abandoned is set once its drains are to be taken back.
	Abandoned bool          `json:"abandoned,omitempty"`
	Waivers   []core.Waiver `json:"waivers,omitempty"`
}

// Stage is how far one instance of a batch has got.
type Stage string

// The stages, in order. An instance that is replaced goes from Draining to Done.
const (
	Waiting   Stage = "Waiting"
	Draining  Stage = "Draining"
	Patching  Stage = "Patching"
	Booting   Stage = "Rebooting"
	Proving   Stage = "Proving"
	Returning Stage = "Returning"
	Done      Stage = "Done"
)

// Item is one instance of a batch.
type Item struct {
	ID    string `json:"id"`
	Zone  string `json:"zone,omitempty"`
	Stage Stage  `json:"stage"`
	// Request is the key of its drain.
	Request string `json:"request,omitempty"`

	// Surged is set if it needs a Successor first. Left is set once its group no longer counts it.
	Surged    bool   `json:"surged,omitempty"`
	Successor string `json:"successor,omitempty"`
	Left      bool   `json:"left,omitempty"`

	// CommandID is that of its present stage, and Retries counts the times that a person had it run again.
	CommandID string `json:"commandId,omitempty"`
	Retries   int    `json:"retries,omitempty"`
	// Waived is set if a person has vouched for that stage.
	Waived *core.Waiver `json:"waived,omitempty"`
	// BootID is that of its node before a reboot.
	BootID string `json:"bootId,omitempty"`
	// RanAt is when its last command was seen to have ended.
	RanAt time.Time `json:"ranAt,omitzero"`
}

// Group returns nil for a group that is not on record.
func (r *Record) Group(name string) *GroupRecord {
	if i := slices.IndexFunc(r.Groups, func(g *GroupRecord) bool { return g.Name == name }); i >= 0 {
		return r.Groups[i]
	}
	return nil
}

// InstanceIDs lists the batch's instances. The batch may be nil.
func (b *Batch) InstanceIDs() (ids []string) {
	for _, item := range b.items() {
		ids = append(ids, item.ID)
	}
	return ids
}

func (b *Batch) items() []*Item {
	if b == nil {
		return nil
	}
	return b.Items
}

// in returns the items that are in one of some stages.
func (b *Batch) in(stages ...Stage) (items []*Item) {
	for _, item := range b.items() {
		if slices.Contains(stages, item.Stage) {
			items = append(items, item)
		}
	}
	return items
}

// Apply takes a new spec, which takes the present batch back and needs a canary of its own.
// If it asks for the same work as the last, the instances that are done are not taken again.
func (r *Record) Apply(now time.Time, spec config.Roll) {
	full := spec.WithDefaults()
	work := core.Digest(config.Roll{
		AutoScalingGroups: full.AutoScalingGroups, NodeSelector: full.NodeSelector, ECSCluster: full.ECSCluster,
		Which: full.Which, Action: full.Action, Commands: full.Commands,
	})
	if work != r.Work {
		r.Pass = Pass{Unproven: r.Pass.Unproven}
	}
	r.Pass.Admitted, r.Pass.Canary, r.Pass.Setbacks = false, Canary{}, 0
	r.Applied, r.Work, r.Halted, r.Ending = now, work, false, nil
	if spec.CleanUp {
		r.Ending = &Ending{Phase: core.Succeeded, Reason: CleanedUp, Message: "cleaned up after an earlier roll"}
	}
	if r.Batch != nil {
		r.Batch.Abandoned = true
	}
	for _, group := range r.Groups {
		group.Roles = nil
	}
}

// Resume answers a halt in one of the roll's own steps. The waiver is nil for a retry.
func (r *Record) Resume(step string, verdict core.Verdict, waiver *core.Waiver) {
	r.Round++
	r.Halted, r.Pass.Setbacks, r.Pass.Canary.Losses = false, 0, 0
	for _, group := range r.Groups {
		if group.Surge != nil {
			group.Surge.Failure, group.Surge.CancelFailure = nil, nil
		}
	}
	if waiver != nil && r.Batch != nil && step != StepDrain && step != stepPatch {
		r.Batch.Waivers = append(r.Batch.Waivers, *waiver)
	}
	for _, item := range r.Batch.items() {
		switch {
		case !slices.Contains(verdict.Subjects, item.ID):
		case step == StepDrain && verdict.Reason == core.InService:
			item.Stage, item.Request = Waiting, ""
		case step == stepPatch && waiver != nil:
			item.Waived = waiver
		// Only commands that are known to have ended are sent again.
		case step == stepPatch && verdict.Reason == core.CommandFailed:
			item.CommandID, item.Retries = "", item.Retries+1
		}
	}
}

// Answer takes a person's word on the canary.
func (r *Record) Answer(approved bool, by, reason string) error {
	if !r.Pass.Canary.Awaiting || r.Ending != nil {
		return errors.New("the roll is not waiting for an approval")
	}
	r.Pass.Canary.Awaiting, r.Pass.Canary.Approved = false, approved
	if approved {
		return nil
	}
	r.Ending = &Ending{Phase: core.Failed, Reason: core.Rejected, Message: "the canary was rejected by " + by}
	if reason != "" {
		r.Ending.Message += ": " + reason
	}
	return nil
}

// Prepared notes an attempt at a PrepareGroup.
func (r *Record) Prepared(request GroupRequest, succeeded bool, now time.Time) {
	surge := r.Group(request.Group).Surge
	surge.WrittenAt = now
	if succeeded {
		surge.Written, surge.ResumeAt = request.Tag.String(), time.Time{}
	}
}

// Restored notes that a group is as its owner wants it.
func (r *Record) Restored(group string, now time.Time) {
	r.Group(group).Surge, r.Group(group).RestoredAt = nil, now
}

// Launched takes the answer to the launch that is on record.
func (r *Record) Launched(result Launched, now time.Time) {
	surge := r.Group(r.Launch.Group).Surge
	surge.Desired += result.Count
	surge.Spares = append(surge.Spares, result.InstanceIDs...)
	surge.Failure, surge.ChangedAt, r.Launch = result.Failure, now, nil
}

// LaunchFailed notes an attempt that gave no answer.
func (r *Record) LaunchFailed(mayHaveActed bool) {
	r.Launch.Unanswered = r.Launch.Unanswered || mayHaveActed
}

// Cancelled notes that a group no longer tries to launch some instances.
func (r *Record) Cancelled(request CancelRequest, now time.Time) {
	surge := r.Group(request.Group).Surge
	surge.Desired, surge.ChangedAt = request.To, now
}

// GiveUpCancels takes a halt, and reports whether it is the first to come while a group's launches are stopped.
// The failure is nil if the roll could not look, which says nothing against another attempt.
func (r *Record) GiveUpCancels(failure *core.Verdict, now time.Time) (gaveUp bool) {
	for _, group := range r.Groups {
		surge := group.Surge
		if surge == nil || !surge.mayHaveStoppedLaunches() || !surge.ResumeAt.IsZero() {
			continue
		}
		if surge.StopsLaunches {
			surge.CancelFailure = failure
		}
		surge.StopsLaunches, surge.ResumesLaunches, surge.Written = false, true, ""
		// A call that lowers the capacity, and got no answer, may land one window late.
		surge.ResumeAt, gaveUp = now.Add(surge.Window), true
	}
	return gaveUp
}

// Patched notes the command that some instances were sent.
func (r *Record) Patched(sent Sent) {
	for _, item := range r.Batch.items() {
		if slices.Contains(sent.InstanceIDs, item.ID) {
			item.CommandID = sent.CommandID
		}
	}
}
