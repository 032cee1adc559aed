package decide

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"time"

	"github.com/interlock-ops/interlock/internal/model"
)

// gravestStep returns what most holds a drain up. The verdict is zero if nothing has been said to.
func gravestStep(d *model.Drain) (stage model.Stage, verdict model.Verdict) {
	if d.Halt != nil {
		return "", *d.Halt
	}
	rank := func(v model.Verdict) int {
		switch {
		case v.State == model.Blocked:
			return 2
		case v.State == model.Pending && v.Reason != model.Watching:
			return 1
		}
		return 0
	}
	for _, step := range d.Steps {
		if rank(step.Verdict) > rank(verdict) && (!step.Stage.Passive() || step.Verdict.State == model.Blocked) {
			stage, verdict = step.Stage, step.Verdict
		}
	}
	return stage, verdict
}

// Halted reports whether a drain needs a person, or a change in the world.
func Halted(d *model.Drain) bool {
	_, verdict := gravestStep(d)
	return verdict.State == model.Blocked
}

// ForFleet returns the drains that a Fleet operation has ordered, as it sees them.
func ForFleet(drains []*model.Drain, question model.DrainsQuestion) (open []model.FleetDrain) {
	// The answer has to fit in a payload, and the fleet has long since reported the rest.
	const mostDone = 1000
	var done []model.FleetDrain
	for _, d := range drains {
		cause, _ := d.Causes.Latest(model.CauseFleet)
		seen := model.FleetDrain{InstanceID: d.InstanceID, FleetID: cause.Fleet.ID, Revision: cause.Revision, Since: d.Since}
		if !d.Lives(cause) {
			if seen.Done, seen.Since, seen.Outcome = true, cause.Closed, cause.Outcome; seen.Since.After(question.Reported[model.ShardOf(d.InstanceID)]) {
				seen.Evidence = d.Evidence
			}
			done = append(done, seen)
			continue
		}
		_, seen.Verdict = gravestStep(d)
		if seen.Asked, seen.Granted, seen.Begun = d.Asked, d.Granted, d.Begun(); d.Past(model.StageTerminate) {
			seen.Outcome = model.DrainTerminated
		}
		open = append(open, seen)
	}
	slices.SortFunc(done, func(a, b model.FleetDrain) int { return b.Since.Compare(a.Since) })
	return append(open, done[:min(len(done), mostDone)]...)
}

// Report says how a drain stands.
func Report(d *model.Drain, now time.Time) model.DrainReport {
	report := model.DrainReport{
		InstanceID: d.InstanceID, Causes: d.Causes, Since: cmp.Or(d.Ended, d.Since), Phase: model.Waiting,
		Begun: d.Begun(), Resources: resourcesOf(d), Evidence: d.Evidence,
	}
	live := d.Live()
	report.Stage, report.Verdict = gravestStep(d)
	busy := slices.IndexFunc(d.Steps, func(step *model.DrainStep) bool { return !step.Stage.Passive() })
	switch due := live.Due(now); {
	case !d.Ended.IsZero():
		report.Phase, report.Verdict = ending(d)
	case report.Verdict.State == model.Blocked:
		report.Phase = model.Halted
	case report.Verdict.State == model.Pending:
	case busy >= 0:
		report.Stage, report.Verdict = d.Steps[busy].Stage, model.Pendingf(model.Draining, "the drain of %s is under way", d.InstanceID)
	case len(due) == 0 && len(live) > 0:
		report.Verdict = model.Pendingf(model.Scheduled, "%s will be drained from %s, for %s", d.InstanceID, live[0].From.Format(time.RFC3339), live)
	default:
		report.Phase, report.Verdict = model.Steady, holding(d, due)
	}
	return report
}

const nothingOnIt = "%s is empty, and nothing had to be taken out of service"

func said(reason model.Reason, format string, args ...any) model.Verdict {
	return model.Verdict{State: model.Met, Reason: reason, Message: fmt.Sprintf(format, args...)}
}

func holding(d *model.Drain, due model.Causes) model.Verdict {
	switch {
	case len(d.Unsaved) > 0:
		return lost(d)
	case due.CordonOnly():
		return said(model.Cordoned, "%s takes no new pods, for %s", d.InstanceID, due)
	}
	return said(model.Drained, "%s is empty and out of service, for %s", d.InstanceID, due)
}

func lost(d *model.Drain) model.Verdict {
	return said(model.WorkLost, "not all was saved from %s: %s", d.InstanceID, model.Some(d.Unsaved))
}

func ending(d *model.Drain) (model.Phase, model.Verdict) {
	// A cause that was seen through says more than one that was withdrawn.
	last := slices.MaxFunc(d.Causes, func(a, b model.Cause) int {
		return cmp.Or(trueFirst(b.Admitted, a.Admitted), a.Closed.Compare(b.Closed), trueFirst(b.Why == "", a.Why == ""))
	})
	switch {
	case len(d.Unsaved) > 0:
		return model.Failed, lost(d)
	case last.Outcome == model.DrainTerminated:
		return model.Succeeded, said(model.Drained, "%s was emptied and terminated", d.InstanceID)
	case last.Outcome == model.DrainEmptied && last.CordonOnly:
		return model.Succeeded, said(model.NoticeIgnored, "%s is no node, so there is nothing to cordon", d.InstanceID)
	case last.Outcome == model.DrainEmptied:
		return model.Succeeded, said(model.Drained, nothingOnIt, d.InstanceID)
	case last.Outcome == model.DrainEnded && d.Life.State == model.StateUnknown && d.Life.Launched.IsZero() && len(d.Waivers) == 0:
		return model.Failed, said(model.InstanceNotFound, "EC2 knows no instance %s", d.InstanceID)
	case last.Outcome == model.DrainEnded && d.Past(model.StageConfirm):
		return model.Succeeded, said(model.Drained, "%s was emptied, and is %s", d.InstanceID, d.Life.State)
	case last.Outcome == model.DrainEnded:
		return model.Succeeded, said(model.InstanceGone, "%s is %s", d.InstanceID, d.Life.State)
	case !last.Admitted && !last.Ordered():
		return model.Succeeded, said(model.NoticeIgnored, "%s is left alone after %s: %s", d.InstanceID, last, last.Why)
	}
	return model.Succeeded, said(model.InService, "%s is in service after %s: %s", d.InstanceID, last, last.Why)
}

func resourcesOf(d *model.Drain) (resources []model.Resource) {
	add := func(kind, id, role, detail string) {
		resources = append(resources, model.Resource{Type: kind, ID: id, Role: role, Detail: detail})
	}
	for _, c := range d.Live() {
		detail := c.String()
		if !c.Deadline.IsZero() {
			detail += ", due at " + c.Deadline.Format(time.RFC3339)
		}
		add("cause", string(c.Kind), "cause", detail)
	}
	if d.Node != "" {
		add("node", d.Node, "node", "in Kubernetes")
	}
	if d.Container != nil {
		add("containerInstance", path.Base(d.Container.ARN), "host", "in the ECS cluster "+d.Container.Cluster)
	}
	for _, target := range d.Targets {
		add("targetGroup", groupName(target.Group), "target", fmt.Sprint("on port ", target.Port))
	}
	for _, loss := range d.Unsaved {
		add("loss", d.InstanceID, "unsaved", loss)
	}
	return resources
}
