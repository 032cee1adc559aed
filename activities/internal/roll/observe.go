package roll

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/interlock-ops/interlock/activities/internal/cloud"
	"github.com/interlock-ops/interlock/activities/internal/poll"
	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/drain"
	"github.com/interlock-ops/interlock/internal/domain/roll"
	"github.com/interlock-ops/interlock/internal/observed"
	"github.com/interlock-ops/interlock/internal/remote"
)

// ObserveRoll waits until a roll has something new to do or to show.
func (a *Activities) ObserveRoll(ctx context.Context, wait core.Wait[roll.Request]) (roll.Observation, error) {
	// Each poll gets a copy of the record, which the rules change in place.
	stored, err := json.Marshal(roll.Remembered(wait.For, a.Clock(time.Now()).Now))
	if err != nil {
		return roll.Observation{}, err
	}
	return poll.ForChange(ctx, a.Pace(wait.Idle), wait, func(since time.Time) (roll.Observation, error) {
		var record roll.Record
		if err := json.Unmarshal(stored, &record); err != nil {
			return roll.Observation{}, err
		}
		s := a.newSurvey(wait.For.Spec, record, since)
		if err := s.read(ctx); err != nil {
			return roll.Observation{}, err
		}
		seen := roll.Next(s.spec, record, s.world, inspector{a, ctx, s.spec})
		seen.Step.Choose(wait.For.Run)
		return seen, ctx.Err()
	})
}

// survey is one round of reads.
type survey struct {
	*Activities
	region *cloud.Region
	spec   config.Roll
	record roll.Record
	since  time.Time
	world  roll.World

	// picked has the instances of the selected nodes or hosts, and whether each shows signs of life.
	picked    map[string]bool
	instances map[string]observed.Instance
}

func (a *Activities) newSurvey(spec config.Roll, record roll.Record, since time.Time) *survey {
	world := roll.World{Clock: a.Clock(since), Owner: a.Settings.Owner, Groups: map[string]*roll.Group{}, Drains: map[string]drain.Report{}}
	// A replacement that has no agent could never be drained in its turn.
	spec.Ready.Agent = spec.Ready.Agent || len(spec.Drain.Commands) > 0 || len(a.Settings.Drain.Commands) > 0
	return &survey{
		Activities: a, region: a.Account.Region(spec.Region), spec: spec, record: record, since: since, world: world,
		picked: map[string]bool{}, instances: map[string]observed.Instance{},
	}
}

func (s *survey) read(ctx context.Context) error {
	for _, read := range []func(context.Context) error{s.pick, s.readGroups, s.readDrains, s.readMembers, s.readNodes, s.readLaunches} {
		if err := read(ctx); err != nil {
			return err
		}
	}
	// A roll that watches spends most of its life here.
	if roll.Idle(s.spec, s.record, s.world) {
		return nil
	}
	hold, err := s.Hold(ctx, s.since)
	if err != nil {
		return err
	}
	s.world.Hold = hold
	if err := s.readActivity(ctx); err != nil {
		return err
	}
	return s.readHealth(ctx)
}

// readGroups reads those that are named, those of the picked instances, and those that the roll has changed.
func (s *survey) readGroups(ctx context.Context) error {
	names := slices.Clone(s.spec.AutoScalingGroups)
	for _, instance := range s.instances {
		if name := instance.Tags[observed.TagGroup]; name != "" && instance.Up() {
			names = append(names, name)
		}
	}
	for _, known := range s.record.Groups {
		if known.Surge != nil || s.record.Batch != nil && s.record.Batch.Group == known.Name {
			names = append(names, known.Name)
		}
	}
	if s.spec.CleanUp {
		tagged, err := s.region.GroupsTagged(ctx, observed.TagRoll)
		if err != nil {
			return err
		}
		for name, group := range tagged {
			if tag, _ := roll.TagOf(group); tag.IsOf(s.Settings.Owner, s.spec.Name) {
				names = append(names, name)
			}
		}
	}

	slices.Sort(names)
	groups, err := s.region.Groups(ctx, slices.Compact(names), s.since)
	if err != nil {
		return err
	}
	for name, group := range groups {
		s.world.Groups[name] = &roll.Group{Group: group}
	}
	for _, name := range s.spec.AutoScalingGroups {
		if s.world.Groups[name] == nil {
			s.world.Refusal = roll.NoSuchGroup(name, s.spec.Region)
		}
	}
	return nil
}

func (s *survey) readDrains(ctx context.Context) error {
	query := drain.RequestsQuery{Operation: s.spec.ID(), InstanceIDs: s.record.Batch.InstanceIDs()}
	shards, err := remote.QueryShards[drain.Requests](ctx, s.Temporal, s.spec.Region, drain.QueryRequests, query)
	for _, shard := range shards {
		if shard == nil {
			continue
		}
		s.world.OthersDrain = append(s.world.OthersDrain, shard.Others...)
		for _, report := range shard.Reports {
			s.world.Drains[report.InstanceID] = report
		}
	}
	return err
}

// readMembers takes a group's word on what it has, and EC2's on the rest.
func (s *survey) readMembers(ctx context.Context) error {
	members := map[string]roll.Member{}
	// An instance whose turn it is stays in view, even if its node does not.
	for _, id := range slices.Concat(slices.Collect(maps.Keys(s.picked)), slices.Collect(maps.Keys(s.world.Drains)), s.record.Batch.InstanceIDs()) {
		_, isPicked := s.picked[id]
		members[id] = roll.Member{Instance: observed.Instance{ID: id}, Selected: isPicked}
	}
	for name, group := range s.world.Groups {
		for _, listed := range group.Instances {
			selected := members[listed.ID].Selected || slices.Contains(s.spec.AutoScalingGroups, name)
			members[listed.ID] = roll.Member{Instance: observed.Instance{ID: listed.ID, Zone: listed.Zone}, Group: name, Listed: listed, Selected: selected}
			if !listed.Counted() {
				delete(members, listed.ID)
			}
		}
	}

	ids := slices.Sorted(maps.Keys(members))
	if err := s.readInstances(ctx, ids); err != nil {
		return err
	}
	for _, id := range ids {
		member := members[id]
		instance, listed := s.instances[id]
		if listed {
			member.Instance = instance
		}
		if s.counts(member) {
			s.world.Members = append(s.world.Members, member)
		}
	}
	return nil
}

// counts reports whether an instance is up, or has to be taken to be.
func (s *survey) counts(member roll.Member) bool {
	switch {
	case member.Group != "":
		return member.Unlisted() || member.Up()
	case member.Unlisted():
		// A node or a host can outlive its instance, but not while it still reports. A drain knows of its own instance's end.
		report, drained := s.world.Drains[member.ID]
		return s.picked[member.ID] || drained && !report.Phase.Closed() && s.spec.InPlace()
	}
	// Its group no longer lists it, or does not yet.
	return member.Up() && s.world.Groups[member.Tags[observed.TagGroup]] == nil
}

// readInstances reads those that have not been read yet.
func (s *survey) readInstances(ctx context.Context, ids []string) error {
	unread := slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return s.instances[id].ID != "" })
	instances, err := s.region.InstancesSince(ctx, unread, s.since)
	maps.Copy(s.instances, instances)
	return err
}

func (s *survey) readNodes(ctx context.Context) error {
	if s.Cluster == nil {
		return nil
	}
	if err := s.Cluster.AwaitNodes(ctx); err != nil {
		return err
	}
	s.world.Marks = s.Cluster.RollMarks()
	for i, member := range s.world.Members {
		s.world.Members[i].Node = s.Cluster.Node(member.NodeKey())
	}
	return nil
}

// replaces reports whether the roll may still replace instances. One that is ending must not depend on a launch template.
func (s *survey) replaces() bool {
	return !s.spec.InPlace() && s.record.Ending == nil && !s.spec.CleanUp
}

func (s *survey) readLaunches(ctx context.Context) (err error) {
	if !s.replaces() {
		return nil
	}
	for _, group := range s.world.Groups {
		if group.Launches, err = s.region.ResolveSources(ctx, group.Group); err != nil {
			return err
		}
	}
	return nil
}

// readActivity reads what each group is doing by itself.
func (s *survey) readActivity(ctx context.Context) (err error) {
	for name, group := range s.world.Groups {
		if s.replaces() {
			if group.Refresh, err = s.region.ActiveRefresh(ctx, name); err != nil {
				return err
			}
		}
		if group.Launched() < group.Desired {
			if group.LaunchFailure, err = s.region.LaunchFailure(ctx, name); err != nil {
				return err
			}
		}
	}
	return nil
}

// readHealth gives each member its status checks, and its fault in the roles of its group.
func (s *survey) readHealth(ctx context.Context) error {
	instances, byGroup := make([]observed.Instance, len(s.world.Members)), map[string][]observed.Instance{}
	for i, member := range s.world.Members {
		instances[i] = member.Instance
		if !member.Unlisted() {
			byGroup[member.Group] = append(byGroup[member.Group], member.Instance)
		}
	}
	if err := s.region.AddChecks(ctx, instances); err != nil {
		return err
	}

	faults := map[string]string{}
	for name, members := range byGroup {
		roles, err := s.roles(ctx, name, members)
		if err != nil {
			return err
		}
		found, err := s.Serving.Faults(ctx, s.spec.Region, roles, members, s.since)
		if err != nil {
			return err
		}
		maps.Copy(faults, found)
	}
	for i, instance := range instances {
		s.world.Members[i].ChecksPassed, s.world.Members[i].Fault = instance.ChecksPassed, faults[instance.ID]
	}
	return nil
}

// roles are read once for each group and pass, while its old instances are there to show them.
func (s *survey) roles(ctx context.Context, name string, members []observed.Instance) (observed.Roles, error) {
	group, known := s.world.Groups[name], s.record.Group(name)
	selected := observed.Roles{Node: s.spec.NodeSelector != "", ECSCluster: s.spec.ECSCluster}
	switch {
	case !s.spec.Ready.ChecksServing():
		return observed.Roles{}, nil
	case group == nil:
		return selected, nil
	case known != nil && known.Roles != nil:
		return *known.Roles, nil
	case len(members) < group.Launched():
		// Those that EC2 does not list may be the ones that show a role.
		return observed.Roles{}, core.Pendingf(core.InstanceNotListed, "EC2 does not list every instance of %s", name).Err()
	}
	found, err := s.Serving.Roles(ctx, s.spec.Region, members, s.since)
	roles := roll.RolesOf(group.Group, found.With(selected))
	group.Roles = &roles
	return roles, err
}
