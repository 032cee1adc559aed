package drain

import (
	"cmp"
	"fmt"
	"path"
	"strings"
	"time"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/observed"
)

// Report is how one instance's drain stands. Its InstanceID is empty if there is none on record.
type Report struct {
	InstanceID string `json:"instanceId,omitempty"`
	Causes     Causes `json:"causes,omitempty"`
	// Phase is Waiting or Halted, with the Verdict of Step; Steady while it is held out of service; or an end.
	Phase      core.Phase   `json:"phase,omitempty"`
	DrainPhase Phase        `json:"drainPhase,omitempty"`
	Step       string       `json:"stage,omitempty"`
	Verdict    core.Verdict `json:"verdict,omitzero"`
	// Since is when it began, halted or ended.
	Since time.Time `json:"since,omitzero"`

	// Begun is set while something that was done to the instance has been neither undone nor judged.
	Begun bool `json:"begun,omitempty"`
	// Committed is set once a terminate may have been sent.
	Committed bool `json:"committed,omitempty"`
	// Terminated is set once AWS has accepted one.
	Terminated bool `json:"terminated,omitempty"`
	// Kept is set while it is held out of service with no deadline.
	Kept bool `json:"kept,omitempty"`
	// Recovering is set while it keeps its slots for something that has not recovered.
	Recovering bool `json:"recovering,omitempty"`
	// Ending is how its causes ended, once they all have.
	Ending *Ending `json:"ending,omitempty"`

	Resources []core.Resource `json:"resources,omitempty"`
	Evidence  []core.Evidence `json:"evidence,omitempty"`
	Events    []core.Event    `json:"events,omitempty"`
}

// Ending is a drain's outcome.
type Ending struct {
	Phase   core.Phase   `json:"phase"`
	Verdict core.Verdict `json:"verdict"`
}

// OperationID is the id by which a drain is shown and controlled.
func OperationID(region, instanceID string) string {
	return (&config.Drain{Region: region, InstanceID: instanceID}).ID()
}

// ParseOperationID is the reverse. It reports false for the id of anything else.
func ParseOperationID(id string) (region, instanceID string, ok bool) {
	rest, ok := strings.CutPrefix(id, "drain/")
	region, instanceID, _ = strings.Cut(rest, "/")
	return region, instanceID, ok && config.IsRegion(region) && config.IsInstanceID(instanceID)
}

// Fingerprint implements core.Fingerprinted.
func (r Report) Fingerprint() core.Fingerprint {
	detail := core.Digest(r.Verdict.Message)
	r.Verdict.Message = ""
	return core.Fingerprint{Facts: core.Digest(r), Detail: detail}
}

// Summary is the drain as a row of a listing.
func (r Report) Summary(region string) core.Summary {
	return core.Summary{
		ID: OperationID(region, r.InstanceID), Kind: config.KindDrain,
		Phase: r.Phase, Reason: r.Verdict.Reason, Message: r.Verdict.Message, Since: r.Since,
	}
}

// Report says how a drain stands.
func (d *Drain) Report(now time.Time) Report {
	live := d.Live()
	report := Report{
		InstanceID: d.ID, Causes: d.Causes, Phase: core.Waiting, DrainPhase: d.Phase, Since: cmp.Or(d.Ended, d.Since),
		Committed: d.Committed(), Recovering: d.recovering(), Resources: d.resources(), Evidence: d.Evidence, Events: d.Events,
	}
	report.Terminated = d.Termination == TerminationAccepted
	report.Begun = !report.Recovering && (d.Touched() || d.Phase == PhaseRecover && d.Recovery.Restored)
	if len(live) == 0 && len(d.Causes) > 0 {
		report.Ending = new(d.ending())
	}

	step, verdict := d.blocker()
	report.Step, report.Verdict = step.String(), verdict
	switch {
	case !d.Ended.IsZero():
		report.Phase, report.Verdict = report.Ending.Phase, report.Ending.Verdict
	case verdict.State == core.Blocked:
		report.Phase, report.Since = core.Halted, step.BlockedAt
	case verdict.State == core.Pending:
	case d.Phase == PhaseHold:
		report.Phase, report.Verdict = core.Steady, d.holding(live.Due(now))
		report.Kept = !live.Forced(now)
	case d.Phase == PhaseScheduled && live[0].Kind != CauseLaunchHook:
		report.Verdict = core.Pendingf(core.Scheduled, "%s will be drained from %s, for %s", d.ID, live[0].From.Format(time.RFC3339), live)
	default:
		report.Step = string(d.Phase)
		report.Verdict = core.Pendingf(core.Draining, "the drain of %s is under way", d.ID)
	}
	return report
}

// blocker returns what most holds a drain up: a halted cause, or else a step. The verdict is zero if nothing does.
func (d *Drain) blocker() (Step, core.Verdict) {
	for _, c := range d.Causes {
		if c.Halt != nil {
			return Step{Key: c.Halt.Step, BlockedAt: c.Halt.Since}, c.Halt.Verdict
		}
	}
	return d.blockingStep()
}

// blockingStep returns the first step that is blocked, or else the first that waits for something.
func (d *Drain) blockingStep() (found Step, _ core.Verdict) {
	for _, step := range d.Steps {
		if step.Verdict.State == core.Blocked {
			return *step, step.Verdict
		}
		waits := step.Verdict.State == core.Pending && step.Verdict.Reason != core.Watching && !step.Action.Passive()
		if waits && found.Action == "" {
			found = *step
		}
	}
	return found, found.Verdict
}

// recovering reports whether the drain has observed that something has not recovered yet.
func (d *Drain) recovering() bool {
	for _, step := range d.Steps {
		if step.Action == Recover && step.Verdict.State != "" {
			return d.Phase == PhaseRecover
		}
	}
	return false
}

const nothingOnIt = "%s is empty, and nothing had to be taken out of service"

func outcome(reason core.Reason, format string, args ...any) core.Verdict {
	return core.Verdict{State: core.Met, Reason: reason, Message: fmt.Sprintf(format, args...)}
}

func (d *Drain) holding(due Causes) core.Verdict {
	switch {
	case len(d.Lost) > 0:
		return d.workLost()
	case due.CordonOnly():
		return outcome(core.Cordoned, "%s takes no new pods, for %s", d.ID, due)
	}
	return outcome(core.Drained, "%s is empty and out of service, for %s", d.ID, due)
}

func (d *Drain) workLost() core.Verdict {
	return outcome(core.WorkLost, "not all was saved from %s: %s", d.ID, core.Some(d.Lost))
}

func (d *Drain) ending() Ending {
	if len(d.Lost) > 0 {
		return Ending{core.Failed, d.workLost()}
	}
	last := d.lastCause()
	neverSeen := d.State.Name == observed.StateUnknown && d.State.Launched.IsZero() && len(d.Waivers) == 0
	if last.Outcome == DrainEnded && neverSeen {
		return Ending{core.Failed, outcome(core.InstanceNotFound, "EC2 knows no instance %s", d.ID)}
	}
	return Ending{core.Succeeded, d.success(last)}
}

func (d *Drain) success(last Cause) core.Verdict {
	switch {
	case last.Outcome == DrainTerminated:
		return outcome(core.Drained, "%s was emptied and terminated", d.ID)
	case last.Outcome == DrainEmptied && last.CordonOnly:
		return outcome(core.NoticeIgnored, "%s is no node, so there is nothing to cordon", d.ID)
	case last.Outcome == DrainEmptied:
		return outcome(core.Drained, nothingOnIt, d.ID)
	case last.Outcome == DrainEnded && d.Verified:
		return outcome(core.Drained, "%s was emptied, and is %s", d.ID, d.State.Name)
	case last.Outcome == DrainEnded, d.State.Gone() && last.Admitted:
		return outcome(core.InstanceGone, "%s is %s", d.ID, d.State.Name)
	case !last.Admitted && !last.Ordered(), last.onlyInforms():
		return outcome(core.NoticeIgnored, "%s is left alone after %s: %s", d.ID, last, last.Why)
	}
	verdict := outcome(core.InService, "%s is in service after %s: %s", d.ID, last, last.Why)
	for _, evidence := range d.Evidence {
		if evidence == commandsRan() {
			verdict.Message += "; " + evidence.Detail
		}
	}
	return verdict
}

func (d *Drain) resources() (resources []core.Resource) {
	add := func(kind, id, role, detail string) {
		resources = append(resources, core.Resource{Type: kind, ID: id, Role: role, Detail: detail})
	}
	for _, c := range d.Live() {
		detail := c.String()
		if c.Halt != nil {
			detail += ", which is halted"
		}
		if !c.Deadline.IsZero() {
			detail += ", due at " + c.Deadline.Format(time.RFC3339)
		}
		add("cause", string(c.Kind), "cause", detail)
	}
	if d.Node != "" {
		add("node", d.Node, "node", "in Kubernetes")
	}
	if d.Host != nil {
		add("containerInstance", path.Base(d.Host.ARN), "host", "in the ECS cluster "+d.Host.Cluster)
	}
	for _, target := range d.Targets {
		add("targetGroup", target.GroupName(), "target", target.Where())
	}
	for _, loss := range d.Lost {
		add("loss", d.ID, "unsaved", loss)
	}
	return resources
}
