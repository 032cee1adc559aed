package roll

import (
	"slices"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/observed"
)

// This file takes back capacity that a group has failed to launch. The group keeps trying, and if it succeeded just before
// its desired capacity was lowered, it would terminate an instance of its own choice. So its launches are stopped meanwhile.

// beginCancel waits for a spare that is on its way, unless the group cannot launch it.
func (p *planner) beginCancel(known *GroupRecord, group *Group) *Step {
	cancel := p.cancel(known.Surge, group)
	switch {
	case cancel != nil && launchesNothing(group.Group):
		return cancel // Its owner has stopped the launches.
	case cancel != nil && group.LaunchFailure != "" && known.Surge.CancelFailure != nil:
		return p.await(stepLaunch, *known.Surge.CancelFailure)
	case cancel != nil && group.LaunchFailure != "":
		known.Surge.StopsLaunches = true
		return p.cancelWhileStopped(known, group)
	}
	return p.await(stepLaunch, core.Pendingf(core.CapacityPending, "%s has yet to launch an instance that was asked for", group.Name))
}

// cancel returns nil if the group has all that the roll asked for.
func (p *planner) cancel(surge *Surge, group *Group) *Step {
	size := max(group.Launched(), surge.Size)
	if size >= surge.Desired {
		return nil
	}
	return &Step{Cancel: &CancelRequest{Region: p.spec.Region, Group: group.Name, From: surge.Desired, To: size}}
}

// followCancels comes before other work, so that a group is unable to launch for no longer than it must be.
func (p *planner) followCancels() *Step {
	for _, known := range p.Record.Groups {
		group := p.World.Groups[known.Name]
		if known.Surge == nil || group == nil {
			continue
		}
		if step := p.cancelWhileStopped(known, group); step != nil {
			return step
		}
		if step := p.resumeLaunches(known); step != nil {
			return step
		}
	}
	return nil
}

func (p *planner) cancelWhileStopped(known *GroupRecord, group *Group) *Step {
	surge := known.Surge
	if !surge.StopsLaunches {
		return nil
	}
	surge.Window = p.Clock.Lag
	write := func() *Step { return p.writeTag(known) }
	confirmStop := func() *Step {
		return p.confirm(surge.WrittenAt, "Launch is suspended in %s, so that its desired capacity can be lowered safely; waiting until every read shows its last launch", group.Name)
	}
	cancel := func() *Step { return p.cancel(surge, group) }
	if step := firstOf(write, confirmStop, p.confirmSizes, cancel); step != nil {
		return step
	}
	surge.StopsLaunches, surge.ResumesLaunches = false, true
	return nil
}

// resumeLaunches also outwaits the reads that still show the suspension, which would be taken for the owner's.
func (p *planner) resumeLaunches(known *GroupRecord) *Step {
	surge := known.Surge
	if !surge.ResumesLaunches {
		return nil
	}
	if step := p.writeTag(known); step != nil {
		step.Prepare.ResumeLaunches = true
		return step
	}
	if step := p.confirm(surge.WrittenAt, "Launch is resumed in %s; waiting until every read shows that", known.Name); step != nil {
		return step
	}
	surge.ResumesLaunches = false
	return nil
}

// MayCancel proves that a group would terminate nothing if its desired capacity were lowered.
func MayCancel(request CancelRequest, group observed.Group) core.Verdict {
	switch {
	case group.Name == "" || group.Desired != request.From:
		return core.Stalef("the desired capacity of %s has changed", request.Group)
	case group.Launched() > request.To, !launchesNothing(group):
		return core.Stalef("%s is launching instances again", request.Group)
	}
	return core.Metf("%s has only %s, and its process Launch is suspended", group.Name, core.Count(group.Launched(), "instance"))
}

func launchesNothing(group observed.Group) bool {
	return slices.Contains(group.Suspended, observed.ProcessLaunch)
}
