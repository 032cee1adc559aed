package sandbox

import (
	"cmp"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// This file has what an Auto Scaling group does by itself. It drains nothing for any of it.

func (g Group) runs(process string) bool { return !slices.Contains(g.Suspended, process) }

func (g Group) zones() []string {
	if len(g.Zones) == 0 {
		return []string{cmp.Or(g.Template.Zone, zoneOf(g.Template.SubnetID))}
	}
	return g.Zones
}

// keep brings a group to its desired size, and balances its zones.
func (c *Cloud) keep(group Group) {
	members := c.membersOf(c.now, group.Name, Instance.counted)
	sizes := map[string]int{}
	for _, member := range members {
		sizes[member.Zone]++
	}
	switch {
	case len(members) < group.Desired && group.runs("Launch"):
		for range group.Desired - len(members) {
			c.launchInEmptiest(group, sizes)
		}
	case len(members) > group.Desired && group.Max > 0 && group.runs("Terminate"):
		c.pickAndTerminate(group, members, sizes)
	case len(members) == group.Desired && group.Max > 0 && group.runs("AZRebalance"):
		c.rebalance(group, sizes)
	}
}

// launchInEmptiest tries the other zones if that one has no capacity.
func (c *Cloud) launchInEmptiest(group Group, sizes map[string]int) {
	var failure *apiError
	for _, zone := range slices.SortedStableFunc(slices.Values(group.zones()), func(a, b string) int { return sizes[a] - sizes[b] }) {
		if _, failure = c.launchMember(group, zone); failure == nil {
			sizes[zone]++
			c.scaling.failures.put(c.now, group.Name, "")
			return
		}
	}
	c.scaling.failures.put(c.now, group.Name, failure.Message+" Launching EC2 instance failed.")
}

// rebalance launches before it terminates, and the launch leaves the group one too many.
func (c *Cloud) rebalance(group Group, sizes map[string]int) {
	bySize := func(a, b string) int { return sizes[a] - sizes[b] }
	emptiest, fullest := slices.MinFunc(group.zones(), bySize), slices.MaxFunc(group.zones(), bySize)
	if sizes[fullest]-sizes[emptiest] > 1 {
		_, _ = c.launchMember(group, emptiest) // If it cannot, the zones stay as they are.
	}
}

// pickAndTerminate follows the default termination policy: the fullest zone, and there the outdated and the oldest first.
func (c *Cloud) pickAndTerminate(group Group, members []Instance, sizes map[string]int) {
	current, _ := c.resolve(group)
	isCurrent := func(i Instance) int {
		if i.Source == current.Source {
			return 1
		}
		return 0
	}
	if members = slices.DeleteFunc(members, func(i Instance) bool { return i.Protected }); len(members) > 0 {
		c.terminateMember(group, slices.MinFunc(members, func(a, b Instance) int {
			return cmp.Or(sizes[b.Zone]-sizes[a.Zone], isCurrent(a)-isCurrent(b), a.launched.Compare(b.launched))
		}))
	}
}

func (c *Cloud) terminateMember(group Group, instance Instance) {
	c.abandonActions(instance.ID)
	c.notify(group, c.hold(group.NotifiesIn, instance, terminatingWait))
}

// failHealthCheck is for an instance that its load balancer has found to be down.
func (c *Cloud) failHealthCheck(instance Instance) {
	if group := c.groupAt(c.now, instance.Group); group.ELBHealthChecks && group.runs("HealthCheck") {
		c.terminateMember(group, instance)
	}
}

func (c *Cloud) notify(group Group, bodies []string) {
	for _, body := range bodies {
		if group.NotifiesIn != "" {
			c.enqueue(body)
		}
	}
}

// resolve returns the instance that a group would launch now.
func (c *Cloud) resolve(group Group) (Instance, *apiError) {
	instance := group.Template
	instance.Group, instance.Source = group.Name, group.Source
	if group.Source.Template == "" {
		return instance, nil
	}
	_, data, err := c.findVersion(form{values: url.Values{"LaunchTemplateName": {group.Source.Template}}}, cmp.Or(group.Source.Version, "$Default"))
	if err != nil {
		return instance, &apiError{Code: "InvalidLaunchTemplateId.NotFound", Message: err.Error()}
	}
	instance.Image, instance.Source.Version = data.Image, strconv.Itoa(data.Number)
	if name, isReference := strings.CutPrefix(data.Image, "resolve:ssm:"); isReference {
		parameter, _ := c.parameter(name)
		instance.Image = parameter.Value
	}
	return instance, nil
}

func (c *Cloud) launchMember(group Group, zone string) (id string, failure *apiError) {
	instance, failure := c.resolve(group)
	switch {
	case failure != nil:
		return "", failure
	case c.images[instance.Image].Invalid:
		return "", &apiError{Code: "InvalidAMIID.NotFound", Message: "The image id '[" + instance.Image + "]' does not exist."}
	case c.scaling.dryZones[zone]:
		return "", &apiError{Code: "InsufficientInstanceCapacity", Message: "We currently do not have sufficient capacity in the Availability Zone you requested (" + zone + ")."}
	}
	instance.Zone = zone
	id, bodies := c.launchInGroup(group.NotifiesIn, instance)
	c.notify(group, bodies)
	return id, nil
}
