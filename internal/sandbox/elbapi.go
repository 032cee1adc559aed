package sandbox

import (
	"cmp"
	"math"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"
)

func (c *Cloud) describeTargetGroups(call request) (any, error) {
	const most = 400
	groups := c.elb.groups.list(c.now, func(g targetGroup) bool { return g.kind != classic })
	if arns := call.texts("TargetGroupArns.member"); len(arns) > 0 {
		groups = c.elb.groups.named(c.now, arns, every)
		if len(groups) < len(slices.Compact(slices.Sorted(slices.Values(arns)))) {
			return nil, refuse("TargetGroupNotFound", "One or more target groups not found")
		}
	}
	if call.count("PageSize") > most {
		return nil, refuse("ValidationError", "PageSize must be at most %d", most)
	}
	type member struct {
		TargetGroupArn, TargetGroupName, TargetType, Protocol string
		Port                                                  int
		VPC                                                   string `xml:"VpcId"`
	}
	items, more := pageFrom(c, call.text("Marker"), cmp.Or(call.count("PageSize"), most), groups, func(g targetGroup) member {
		return member{g.arn, g.name, g.kind, "HTTP", groupPort, vpc}
	})
	return struct {
		Items      []member `xml:"TargetGroups>member"`
		NextMarker string   `xml:",omitempty"`
	}{items, more.NextToken}, nil
}

func (c *Cloud) describeGroupAttributes(call request) (any, error) {
	group, _, err := c.namedTargets(call, c.now)
	type attribute struct{ Key, Value string }
	seconds := int(math.Ceil(group.delay.Seconds()))
	return struct {
		Items []attribute `xml:"Attributes>member"`
	}{[]attribute{{"deregistration_delay.timeout_seconds", strconv.Itoa(seconds)}}}, err
}

// namedTargets returns a request's group, and the targets that it names as they stood at a time.
func (c *Cloud) namedTargets(call request, at time.Time) (group targetGroup, targets []Target, err error) {
	arn := call.text("TargetGroupArn")
	group, found := c.elb.groups.get(c.now, arn)
	if !found || group.kind == classic {
		return group, nil, refuse("TargetGroupNotFound", "Target groups '%s' not found", arn)
	}
	for _, item := range call.items("Targets.member") {
		targets = append(targets, c.targetAt(at, group, item.text("Id"), cmp.Or(item.count("Port"), groupPort)))
	}
	return group, targets, nil
}

// targetAt returns a target as it stood at a time, which is unused if it was never registered.
func (c *Cloud) targetAt(at time.Time, group targetGroup, id string, port int) Target {
	target := c.targetNamed(group, id, port)
	if known, found := c.elb.targets.get(at, target.key()); found {
		return known
	}
	return target
}

type targetHealthXML struct {
	ID     string `xml:"Target>Id"`
	Port   int    `xml:"Target>Port"`
	State  string `xml:"TargetHealth>State"`
	Reason string `xml:"TargetHealth>Reason,omitempty"`
}

func (c *Cloud) targetHealthXML(at time.Time, target Target) targetHealthXML {
	item := targetHealthXML{ID: target.ID(), Port: target.Port, State: target.State}
	switch instance, _ := c.instances.get(at, target.InstanceID); {
	case target.State == targetUnused:
		item.Reason = "Target.NotRegistered"
	case target.State == targetDraining:
		item.Reason = "Target.DeregistrationInProgress"
	case instance.State == "stopped" && target.Address == "":
		item.State, item.Reason = targetUnused, "Target.InvalidState"
	case instance.State == "stopped":
		item.State, item.Reason = targetUnhealthy, "Target.Timeout"
	case target.State != targetHealthy:
		item.Reason = "Target.FailedHealthChecks"
	}
	return item
}

func (c *Cloud) describeTargetHealth(call request) (any, error) {
	at := c.readTime()
	group, targets, err := c.namedTargets(call, at)
	if len(targets) == 0 {
		targets = c.elb.targets.among(at, c.elb.byGroup[group.arn], Target.listed)
	}
	var items []targetHealthXML
	for _, target := range targets {
		items = append(items, c.targetHealthXML(at, target))
	}
	return struct {
		Items []targetHealthXML `xml:"TargetHealthDescriptions>member"`
	}{items}, err
}

// targetsToChange fails a whole request if one of its instances is not valid.
func (c *Cloud) targetsToChange(call request, complaint string, valid func(Instance) bool) (targetGroup, []Target, error) {
	group, targets, err := c.namedTargets(call, c.now)
	if err == nil && len(targets) == 0 {
		err = refuse("ValidationError", "At least one target must be specified")
	}
	var invalid []string
	for _, target := range targets {
		instance, found := c.instances.get(c.now, target.InstanceID)
		accepted := found && valid(instance)
		if group.kind == byAddress {
			// The load balancer does not know what is behind an address.
			accepted = net.ParseIP(target.Address) != nil
		}
		if !accepted {
			invalid = append(invalid, target.ID())
		}
	}
	if len(invalid) > 0 {
		return group, nil, refuse("InvalidTarget", "The following targets %s: '%s'", complaint, strings.Join(invalid, "', '"))
	}
	return group, targets, err
}

func (c *Cloud) deregisterTargets(call request) (any, error) {
	group, targets, err := c.targetsToChange(call, "are not valid instances", func(i Instance) bool { return i.State != "terminated" })
	c.deregisterAll(group, targets)
	return struct{}{}, err
}

func (c *Cloud) registerTargets(call request) (any, error) {
	_, targets, err := c.targetsToChange(call, "are not in a running state and cannot be registered", func(i Instance) bool { return i.State == "running" })
	c.registerAll(targets)
	return struct{}{}, err
}
