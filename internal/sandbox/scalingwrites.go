package sandbox

import (
	"cmp"
	"slices"
)

func groupNamedBy(call request) string {
	return cmp.Or(call.text("AutoScalingGroupName"), call.text("Tags.member.1.ResourceId"))
}

// onGroup makes a handler of one that changes the group which a call names.
func onGroup(handle func(*Cloud, request, Group) (any, error)) handler {
	return func(c *Cloud, call request) (any, error) {
		group, known := c.scaling.groups.get(c.now, groupNamedBy(call))
		if !known {
			return nil, refuse("ValidationError", "AutoScalingGroup name not found - %s", groupNamedBy(call))
		}
		return handle(c, call, group.editable())
	}
}

// updateGroup takes only a maximum size. One below the desired capacity lowers that too.
func (c *Cloud) updateGroup(call request, group Group) (any, error) {
	if group.Max = call.count("MaxSize"); !call.has("MaxSize") || group.Max < max(group.Min, 1) {
		return nil, refuse("ValidationError", "Max bound, %d, must be greater than or equal to min bound, %d", group.Max, group.Min)
	}
	group.Desired = min(group.Desired, group.Max)
	c.putGroup(group)
	return struct{}{}, nil
}

func (g Group) allows(desired int) error {
	switch {
	case desired > cmp.Or(g.Max, noLimit):
		return refuse("ValidationError", "New SetDesiredCapacity value %d is above max value %d for the AutoScalingGroup.", desired, g.Max)
	case desired < g.Min:
		return refuse("ValidationError", "New SetDesiredCapacity value %d is below min value %d for the AutoScalingGroup.", desired, g.Min)
	}
	return nil
}

func (c *Cloud) setDesiredCapacity(call request, group Group) (any, error) {
	group.Desired = call.count("DesiredCapacity")
	if err := group.allows(group.Desired); err != nil {
		return nil, err
	}
	c.putGroup(group)
	return struct{}{}, nil
}

// processesOf returns all of them for a call that names none.
func processesOf(call request) []string {
	if named := call.texts("ScalingProcesses.member"); len(named) > 0 {
		return named
	}
	return []string{"Launch", "Terminate", "AddToLoadBalancer", "AlarmNotification", "AZRebalance", "HealthCheck", "InstanceRefresh", "ReplaceUnhealthy", "ScheduledActions"}
}

func (c *Cloud) suspendProcesses(call request, group Group) (any, error) {
	for _, process := range processesOf(call) {
		if group.runs(process) {
			group.Suspended = append(group.Suspended, process)
		}
	}
	c.putGroup(group)
	return struct{}{}, nil
}

func (c *Cloud) resumeProcesses(call request, group Group) (any, error) {
	group.Suspended = slices.DeleteFunc(group.Suspended, func(process string) bool { return slices.Contains(processesOf(call), process) })
	c.putGroup(group)
	return struct{}{}, nil
}

func (c *Cloud) tagGroup(call request, group Group) (any, error) {
	const longestValue = 256
	for _, tag := range call.items("Tags.member") {
		if len(tag.text("Value")) > longestValue || !tag.has("PropagateAtLaunch") {
			return nil, refuse("ValidationError", "A tag's value is too long, or it lacks PropagateAtLaunch")
		}
		group.Tags[tag.text("Key")] = tag.text("Value")
	}
	c.putGroup(group)
	return struct{}{}, nil
}

func (c *Cloud) untagGroup(call request, group Group) (any, error) {
	for _, tag := range call.items("Tags.member") {
		delete(group.Tags, tag.text("Key"))
	}
	c.putGroup(group)
	return struct{}{}, nil
}

type collectionXML struct {
	AvailabilityZone string
	IDs              []string `xml:"InstanceIds>member"`
}

type launchErrorXML struct{ ErrorCode, ErrorMessage string }

type launchReply struct {
	Instances []collectionXML  `xml:"Instances>member"`
	Errors    []launchErrorXML `xml:"Errors>member"`
}

// launchInstances raises the desired capacity by as many as it launches, and serves a token once.
func (c *Cloud) launchInstances(call request, group Group) (any, error) {
	const most = 100
	token, count, zones := call.text("ClientToken"), call.count("RequestedCapacity"), call.texts("AvailabilityZones.member")
	if reply, served := c.scaling.launches[token]; served {
		return reply, nil
	}
	mixesPurchases := group.Mixed && group.OnDemandPercent != 0 && group.OnDemandPercent != 100
	switch err := group.allows(group.Desired + count); {
	case group.Source.Template == "", mixesPurchases, group.WarmPool:
		return nil, refuse("ValidationError", "LaunchInstances is not supported for this Auto Scaling group")
	case len(zones) != 1 || !slices.Contains(group.zones(), zones[0]) || count < 1 || count > most:
		return nil, refuse("ValidationError", "Specify one of the group's Availability Zones, and from 1 to %d instances", most)
	case err != nil:
		return nil, err
	}

	var reply launchReply
	launched := collectionXML{AvailabilityZone: zones[0]}
	for range count {
		id, failure := c.launchMember(group, zones[0])
		if failure != nil {
			reply.Errors = []launchErrorXML{{failure.Code, failure.Message}}
			break
		}
		launched.IDs = append(launched.IDs, id)
	}
	if len(launched.IDs) > 0 {
		reply.Instances = []collectionXML{launched}
		group.Desired += len(launched.IDs)
		c.putGroup(group)
	}
	c.scaling.launches[token] = reply
	return reply, nil
}

// terminateInGroup takes no notice of scale-in protection.
func (c *Cloud) terminateInGroup(call request) (any, error) {
	instance, _ := c.instances.get(c.now, call.text("InstanceId"))
	group, known := c.scaling.groups.get(c.now, instance.Group)
	if !known || !instance.counted() {
		return nil, refuse("ValidationError", "Instance Id not found - No managed instance found for instance ID: %s", call.text("InstanceId"))
	}
	shrinks := call.text("ShouldDecrementDesiredCapacity") == "true"
	if shrinks && group.Desired <= group.Min {
		return nil, refuse("ValidationError", "Currently, desiredSize equals minSize (%d). Terminating instance without replacement will violate group's min size constraint.", group.Min)
	}
	instance.LetGo, instance.Shed = true, shrinks
	c.terminateMember(group, instance)
	if shrinks {
		group.Desired--
		c.putGroup(group)
	}
	return struct {
		Status string `xml:"Activity>StatusCode"`
	}{"InProgress"}, nil
}
