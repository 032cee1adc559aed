package roll

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/drain"
	"github.com/interlock-ops/interlock/internal/observed"
)

// This file keeps account of what a roll has changed in each group, while others change the group too.

// keptRemovals is a few batches' worth.
const keptRemovals = 3 * largestBatch

func (p *planner) surgeOf(group string) *Surge {
	if known := p.Group(group); known != nil {
		return known.Surge
	}
	return nil
}

// repeatLaunch comes before all else, since nothing can be said of a group's size until its launch has an answer.
func (p *planner) repeatLaunch() *Step {
	if p.Launch == nil || !p.Launch.Unanswered {
		p.Launch = nil
		return nil
	}
	return &Step{Launch: p.Launch}
}

// followGroups brings the record of each group up to date.
func (p *planner) followGroups() *Step {
	p.Record.Groups = slices.DeleteFunc(p.Record.Groups, func(known *GroupRecord) bool {
		return p.World.Groups[known.Name] == nil && p.Refusal == nil && known.Surge == nil
	})
	for _, name := range slices.Sorted(maps.Keys(p.World.Groups)) {
		group := p.World.Groups[name]
		if p.Group(name) == nil {
			p.Record.Groups = append(p.Record.Groups, &GroupRecord{Name: name})
		}
		known := p.Group(name)
		if known.Roles == nil {
			known.Roles = group.Roles
		}
		if step := p.adoptSurge(known, group); step != nil {
			return step
		}
		if known.Surge != nil {
			p.followOwner(known.Surge, group)
			p.followSize(known.Surge, group)
		}
	}
	return nil
}

// adoptSurge takes over the changes that an earlier workflow of this roll has left on a group.
func (p *planner) adoptSurge(known *GroupRecord, group *Group) *Step {
	tag, _ := TagOf(group.Group)
	if known.Surge != nil || !tag.IsOf(p.Owner, p.spec.Name) || !p.Clock.Shows(known.RestoredAt) {
		return nil
	}
	// That workflow's last call may land one window late, and take another to show.
	landed := p.Applied.Add(p.Clock.Lag)
	if step := p.confirm(landed, "%s has the tag of an earlier roll; waiting until every read shows what that roll did last", group.Name); step != nil {
		return step
	}
	p.note(core.EventNoticed, nil, "an earlier roll has left %s changed: %s", group.Name, tag)
	// The tag is written before the maximum is raised, and that workflow may have ended in between.
	if tag.Explains(group.Max) {
		tag.Ceiling = group.Max
	}
	known.Surge = &Surge{Tag: tag, Written: tag.String(), Desired: min(max(group.Desired, tag.Size), tag.Ceiling)}
	return nil
}

// followOwner notices a new maximum size, and a tag or a suspension that was undone, as a Terraform apply may do.
func (p *planner) followOwner(surge *Surge, group *Group) {
	if surge.Written != surge.String() || !p.Clock.Shows(surge.WrittenAt) {
		return
	}
	if group.Max != surge.RaisedMax() {
		surge.Max, surge.Ceiling = group.Max, min(surge.Ceiling, group.Max)
	}
	_, tagged := TagOf(group.Group)
	if !tagged || len(surge.Running(group.Group)) > 0 {
		surge.Written = ""
	}
}

// followSize tells the roll's own changes of the desired capacity from those of others, and from stale reads.
func (p *planner) followSize(surge *Surge, group *Group) {
	terminating := p.countRemovals(surge, group)
	stale := slices.ContainsFunc(surge.Removed, func(id string) bool { return group.Instance(id).Counted() })
	if stale || group.Desired != surge.Desired && (terminating || !p.Clock.Shows(surge.ChangedAt)) {
		p.unconfirmed[group.Name] = fmt.Sprintf("Auto Scaling does not show the last change to %s yet", group.Name)
		return
	}
	if group.Desired != surge.Desired {
		p.yield(surge, group)
	}
	surge.Size = max(min(surge.Size, surge.Desired), group.Min)
	p.followSpares(surge, group)
}

// countRemovals notes the batch's instances that have left a group. It reports whether another may be leaving just now.
func (p *planner) countRemovals(surge *Surge, group *Group) (terminating bool) {
	for _, item := range p.Batch.items() {
		request, report := p.request(item)
		if item.Left || request.Exit == nil || request.Exit.Group != group.Name || !report.Committed {
			continue
		}
		accepted := report.Terminated || request.Outcome == drain.DrainTerminated
		if !accepted || group.Instance(item.ID).Counted() {
			terminating = true
			continue
		}
		item.Left = true
		surge.Removed = core.LastOf(append(surge.Removed, item.ID), keptRemovals)
		if request.Exit.Shrink {
			surge.Desired, surge.ChangedAt = surge.Desired-1, p.Clock.Now
			surge.Spares = slices.DeleteFunc(surge.Spares, func(id string) bool { return id == item.ID || id == item.Successor })
		}
	}
	return terminating
}

// yield takes in a desired capacity that somebody else has set. Nothing says whether they allowed for the surge, so
// their change is first set against it. The group then never ends smaller than they can have meant by a change
// as large as the surge, and never larger than what they set.
func (p *planner) yield(surge *Surge, group *Group) {
	change := group.Desired - surge.Desired
	surplus := max(surge.surplus()-max(change, -change), 0)
	surge.Size = min(group.Desired-surplus, surge.Max)
	surge.Desired, surge.ChangedAt = group.Desired, p.Clock.Now
	// Unless the maximum has been raised, the tag need say no more than this.
	if surge.Ceiling <= surge.Max {
		surge.Ceiling = surge.Desired
	}
	p.note(core.EventNoticed, nil, "somebody set the desired capacity of %s to %d, so the roll will leave it at %d", group.Name, group.Desired, surge.Size)

	p.dropSpares(surge)
	if p.Batch == nil || p.Batch.Group != group.Name {
		return
	}
	p.Batch.Abandoned = p.Batch.Abandoned || p.Batch.Purpose == ToTrim
	// In a group that has grown, a successor still adds to what there was. In one that has shrunk, it may not.
	setBack := false
	for _, item := range p.Batch.in(Waiting, Draining) {
		if change < 0 && item.Successor != "" && !item.Left && !slices.Contains(surge.Spares, item.Successor) {
			item.Successor, setBack = "", true
		}
	}
	if setBack {
		p.Pass.Setbacks++
	}
}

// dropSpares forgets those that are no longer surplus, and first those that no instance is waiting for.
func (p *planner) dropSpares(surge *Surge) {
	slices.SortStableFunc(surge.Spares, func(a, b string) int { return core.TrueFirst(p.succeeds(a), p.succeeds(b)) })
	surge.Spares = surge.Spares[:min(len(surge.Spares), max(surge.surplus(), 0))]
}

// followSpares forgets the spares that have gone, and takes the group's newest instances for those that it lacks.
func (p *planner) followSpares(surge *Surge, group *Group) {
	if p.Clock.Shows(surge.ChangedAt) {
		surge.Spares = slices.DeleteFunc(surge.Spares, func(id string) bool { return !p.isMember(id) })
	}
	p.dropSpares(surge)

	members := p.membersOf(group.Name)
	lacking := min(surge.surplus(), len(members)-surge.Size) - len(surge.Spares)
	slices.SortFunc(members, newestFirst)
	for _, m := range members {
		isTaken := slices.Contains(surge.Spares, m.ID) || p.succeeds(m.ID) || slices.Contains(p.Batch.InstanceIDs(), m.ID)
		if lacking > 0 && !isTaken {
			surge.Spares, lacking = append(surge.Spares, m.ID), lacking-1
		}
	}
}

func (p *planner) isSpare(m Member) bool {
	surge := p.surgeOf(m.Group)
	return surge != nil && slices.Contains(surge.Spares, m.ID)
}

func (p *planner) isMember(id string) bool {
	_, is := p.members[id]
	return is
}

func (p *planner) membersOf(group string) []Member {
	return slices.DeleteFunc(slices.Clone(p.Members), func(m Member) bool { return m.Group != group })
}

// succeeds reports whether an instance is the successor of one in the batch.
func (p *planner) succeeds(id string) bool {
	return slices.ContainsFunc(p.Batch.items(), func(item *Item) bool { return item.Successor == id })
}

// confirmSizes waits until the reads agree with the record.
func (p *planner) confirmSizes() *Step {
	for _, name := range slices.Sorted(maps.Keys(p.unconfirmed)) {
		return p.await(stepConfirm, core.Pendingf(core.Confirming, "%s", p.unconfirmed[name]))
	}
	return nil
}

// prepareGroups tags the batch's groups, and suspends the process that would work against the roll.
func (p *planner) prepareGroups() *Step {
	for _, item := range p.Batch.in(Waiting, Draining, Patching, Booting, Proving) {
		group := p.World.Groups[p.members[item.ID].Group]
		if group == nil || p.spec.InPlace() && !group.ELBHealthChecks {
			continue
		}
		if step := p.prepare(p.Group(group.Name), group); step != nil {
			return step
		}
	}
	return nil
}

func (p *planner) prepare(known *GroupRecord, group *Group) *Step {
	if step := p.await(StepLook, Unlocked(group.Group, p.Owner, p.spec.Name)); step != nil {
		return step
	}
	process := p.processToSuspend(group)
	if surge := known.Surge; surge != nil && surge.Suspended != process && surge.Suspended != "" && surge.surplus() == 0 {
		return p.restore(known) // It was changed for another action.
	}
	if known.Surge == nil {
		if step := p.confirmUntouched(known); step != nil {
			return step
		}
		tag := Tag{Owner: p.Owner, Roll: p.spec.Name, Size: group.Desired, Ceiling: group.Desired, Max: group.Max}
		known.Surge = &Surge{Tag: tag, Desired: group.Desired}
	}
	if known.Surge.Suspended == "" && !slices.Contains(group.Suspended, process) {
		known.Surge.Suspended = process
	}
	return p.writeTag(known)
}

// confirmUntouched comes before a read is taken for how the owner wants a group. A stale one
// may hide the owner's last change, or the tag of a workflow that was reset or terminated.
func (p *planner) confirmUntouched(known *GroupRecord) *Step {
	return cmp.Or(
		p.confirm(known.RestoredAt, "%s has just been put back; waiting until every read shows that", known.Name),
		p.confirm(p.Applied, "%s will be changed once every read shows its present sizes and tags", known.Name),
	)
}

func (p *planner) processToSuspend(group *Group) string {
	switch {
	case p.spec.InPlace():
		return observed.ProcessHealthCheck // It would replace an instance that has left its load balancer.
	case len(group.Zones) > 1:
		return observed.ProcessAZRebalance // It would answer the surge in one zone by terminating instances there.
	}
	return ""
}

// writeTag returns nil if the group has been changed as the record says.
func (p *planner) writeTag(known *GroupRecord) *Step {
	if known.Surge.Written == known.Surge.String() {
		return nil
	}
	return &Step{Prepare: &GroupRequest{Region: p.spec.Region, Group: known.Name, Tag: known.Surge.Tag}}
}

// restoreGroups puts back each group that has no spares.
func (p *planner) restoreGroups() *Step {
	for _, known := range p.Record.Groups {
		switch {
		case known.Surge == nil:
		case p.World.Groups[known.Name] == nil:
			known.Surge = nil // The group has been deleted.
		case known.Surge.surplus() <= 0:
			return p.restore(known)
		}
	}
	return nil
}

func (p *planner) restore(known *GroupRecord) *Step {
	confirmWrite := func() *Step {
		return p.confirm(known.Surge.WrittenAt, "%s will be put back once every read shows what was changed", known.Name)
	}
	if step := firstOf(p.confirmSizes, confirmWrite); step != nil {
		return step
	}
	return &Step{Restore: &GroupRequest{Region: p.spec.Region, Group: known.Name, Tag: known.Surge.Tag}}
}

// MayLowerMax proves that a group would terminate nothing if it had its owner's maximum size again.
func MayLowerMax(group observed.Group, tag Tag) core.Verdict {
	if group.Desired > tag.Max {
		return core.Stalef("%s now wants %d instances, which is more than its maximum of %d", group.Name, group.Desired, tag.Max)
	}
	return core.Metf("%s wants %d instances", group.Name, group.Desired)
}
