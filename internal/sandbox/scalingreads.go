package sandbox

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

type specificationXML struct {
	ID      string `xml:"LaunchTemplateId"`
	Name    string `xml:"LaunchTemplateName"`
	Version string
}

// specificationXML is nil for a source that is no launch template.
func (c *Cloud) specificationXML(source Source) *specificationXML {
	i := c.templateNamed(source.Template)
	if i < 0 {
		return nil
	}
	return &specificationXML{c.templates[i].ID, source.Template, cmp.Or(source.Version, "$Default")}
}

type memberXML struct {
	ID                                                           string `xml:"InstanceId"`
	LifecycleState, HealthStatus, AvailabilityZone, InstanceType string
	LaunchConfigurationName                                      string `xml:",omitempty"`
	LaunchTemplate                                               *specificationXML
	ProtectedFromScaleIn                                         bool
}

type overrideOfGroupXML struct {
	InstanceType     string
	WeightedCapacity string `xml:",omitempty"`
}

type mixedPolicyXML struct {
	Template        *specificationXML    `xml:"LaunchTemplate>LaunchTemplateSpecification"`
	Overrides       []overrideOfGroupXML `xml:"LaunchTemplate>Overrides>member"`
	OnDemandPercent int                  `xml:"InstancesDistribution>OnDemandPercentageAboveBaseCapacity"`
}

type groupTagXML struct{ Key, Value string }

type processXML struct{ ProcessName string }

type groupXML struct {
	AutoScalingGroupName, HealthCheckType string
	DesiredCapacity, MinSize, MaxSize     int
	LaunchConfigurationName               string `xml:",omitempty"`
	LaunchTemplate                        *specificationXML
	MixedInstancesPolicy                  *mixedPolicyXML
	WarmPoolConfiguration                 *struct{ PoolState string }
	Members                               []memberXML   `xml:"Instances>member"`
	TargetGroups                          []string      `xml:"TargetGroupARNs>member"`
	Classics                              []string      `xml:"LoadBalancerNames>member"`
	Zones                                 []string      `xml:"AvailabilityZones>member"`
	Suspended                             []processXML  `xml:"SuspendedProcesses>member"`
	Tags                                  []groupTagXML `xml:"Tags>member"`
}

// noLimit is the MaxSize of a group that was given none.
const noLimit = 1_000_000

func (c *Cloud) groupXML(at time.Time, name string) groupXML {
	group := c.groupAt(at, name)
	item := groupXML{
		AutoScalingGroupName: name, HealthCheckType: "EC2", DesiredCapacity: group.Desired, MinSize: group.Min, MaxSize: cmp.Or(group.Max, noLimit),
		LaunchConfigurationName: group.Source.Configuration, LaunchTemplate: c.specificationXML(group.Source),
		TargetGroups: group.TargetGroups, Classics: group.Classics, Zones: group.zones(),
	}
	if group.ELBHealthChecks {
		item.HealthCheckType = "ELB"
	}
	if group.WarmPool {
		item.WarmPoolConfiguration = &struct{ PoolState string }{"Stopped"}
	}
	if group.Mixed {
		overrides := []overrideOfGroupXML{{InstanceType: defaultType}, {InstanceType: "c5.xlarge"}}
		if group.Weighted {
			overrides[0].WeightedCapacity, overrides[1].WeightedCapacity = "1", "2"
		}
		item.MixedInstancesPolicy, item.LaunchTemplate = &mixedPolicyXML{item.LaunchTemplate, overrides, group.OnDemandPercent}, nil
	}
	for _, process := range group.Suspended {
		item.Suspended = append(item.Suspended, processXML{process})
	}
	for _, tag := range group.Tags.xml() {
		item.Tags = append(item.Tags, groupTagXML(tag))
	}
	for _, i := range c.membersOf(at, name, Instance.inGroup) {
		health := "Healthy"
		if !i.Up() {
			health = "Unhealthy"
		}
		item.Members = append(item.Members, memberXML{i.ID, i.Lifecycle, health, i.Zone, i.Type, i.Source.Configuration, c.specificationXML(i.Source), i.Protected})
	}
	return item
}

// describeGroups leaves out a name that it does not know, as AWS does.
func (c *Cloud) describeGroups(call request) (any, error) {
	const byDefault, most = 50, 100
	at, asked := c.readTime(), call.texts("AutoScalingGroupNames.member")
	size := cmp.Or(call.count("MaxRecords"), byDefault)
	if size > most || len(asked) > size {
		return nil, refuse("ValidationError", "MaxRecords must be at most %d, and at least the number of names", most)
	}
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(c.scaling.hooks)), func(name string) bool {
		return len(asked) > 0 && !slices.Contains(asked, name)
	})
	for _, filter := range call.items("Filters.member") {
		if filter.text("Name") != "tag-key" {
			return nil, refuse("ValidationError", "The sandbox does not simulate the filter %s", filter.text("Name"))
		}
		names = slices.DeleteFunc(names, func(name string) bool {
			_, tagged := c.groupAt(at, name).Tags[filter.text("Values.member.1")]
			return !tagged
		})
	}
	items, more := pageFrom(c, call.text("NextToken"), size, names, func(name string) groupXML { return c.groupXML(at, name) })
	return struct {
		Items     []groupXML `xml:"AutoScalingGroups>member"`
		NextToken string     `xml:",omitempty"`
	}{items, more.NextToken}, nil
}

func (c *Cloud) describeRefreshes(call request) (any, error) {
	type refresh struct {
		ID     string `xml:"InstanceRefreshId"`
		Status string
	}
	var items []refresh
	if status := c.groupAt(c.readTime(), call.text("AutoScalingGroupName")).Refresh; status != "" {
		items = append(items, refresh{"08b91cf7-8fa6-48af-b6a6-d227f40f1b9b", status})
	}
	return struct {
		Items []refresh `xml:"InstanceRefreshes>member"`
	}{items}, nil
}

// describeActivities has only a group's latest launch.
func (c *Cloud) describeActivities(call request) (any, error) {
	type activity struct{ StatusCode, StatusMessage string }
	var items []activity
	switch failure, hasLaunched := c.scaling.failures.get(c.readTime(), call.text("AutoScalingGroupName")); {
	case failure != "":
		items = append(items, activity{"Failed", failure})
	case hasLaunched:
		items = append(items, activity{StatusCode: "Successful"})
	}
	return struct {
		Items []activity `xml:"Activities>member"`
	}{items}, nil
}
