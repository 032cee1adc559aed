package sandbox

import (
	"slices"
	"strconv"
	"strings"
	"time"
)

// namedInstances returns the instances that a request names, or all if it names none. One bad id fails them all.
func (c *Cloud) namedInstances(call request, at time.Time) ([]Instance, error) {
	ids := call.texts("InstanceId")
	if len(ids) > 0 && call.has("MaxResults") {
		return nil, refuse("InvalidParameterCombination", "The parameter instancesSet cannot be used with the parameter maxResults")
	}
	unknown := slices.DeleteFunc(slices.Clone(ids), func(id string) bool {
		_, found := c.instances.get(at, id)
		return found
	})
	switch {
	case len(unknown) == 1:
		return nil, refuse("InvalidInstanceID.NotFound", "The instance ID '%s' does not exist", unknown[0])
	case len(unknown) > 1:
		return nil, refuse("InvalidInstanceID.NotFound", "The instance IDs '%s' do not exist", strings.Join(unknown, ", "))
	case len(ids) > 0:
		return c.instances.named(at, ids, every), nil
	}
	// Looking up a filter's ids spares a pass over every instance.
	for _, filter := range call.items("Filter") {
		if filter.text("Name") == "instance-id" {
			return c.instances.named(at, filter.texts("Value"), every), nil
		}
	}
	return c.instances.list(at, every), nil
}

type instanceXML struct {
	ID        string       `xml:"instanceId"`
	State     string       `xml:"instanceState>name"`
	Image     string       `xml:"imageId"`
	Type      string       `xml:"instanceType"`
	SubnetID  string       `xml:"subnetId"`
	VPC       string       `xml:"vpcId"`
	Zone      string       `xml:"placement>availabilityZone"`
	Lifecycle string       `xml:"instanceLifecycle,omitempty"`
	Platform  string       `xml:"platform,omitempty"`
	Launched  time.Time    `xml:"launchTime"`
	Tags      []tagXML     `xml:"tagSet>item"`
	Address   string       `xml:"ipAddress,omitempty"`
	Root      string       `xml:"rootDeviceName"`
	Volumes   []mappingXML `xml:"blockDeviceMapping>item"`
}

func (c *Cloud) describeInstances(call request) (any, error) {
	at := c.readTime()
	instances, err := c.namedInstances(call, at)
	if err == nil {
		instances, err = filtered(call.form, instances, func(i Instance) (facets, Tags) {
			return facets{"instance-id": i.ID, "instance-state-name": i.State, "image-id": i.Image}, i.Tags
		})
	}
	type reservation struct {
		Instance instanceXML `xml:"instancesSet>item"`
	}
	items, more := page(c, call.form, instances, func(i Instance) reservation {
		item := instanceXML{
			ID: i.ID, State: i.State, Image: i.Image, Type: i.Type, SubnetID: i.SubnetID, VPC: vpc, Zone: i.Zone, Launched: i.launched.UTC(), Tags: i.Tags.xml(),
			Root: device(0), Volumes: c.mappingsXML(at, i.ID),
		}
		if i.SubnetID == PublicSubnet && i.Up() {
			// This range is reserved for documentation, and leads nowhere.
			item.Address = "203.0.113." + strconv.Itoa(1+c.instances.rank[i.ID]%254)
		}
		if i.Spot {
			item.Lifecycle = "spot"
		}
		if c.images[i.Image].Windows {
			item.Platform = "windows"
		}
		return reservation{item}
	})
	return struct {
		Items []reservation `xml:"reservationSet>item"`
		paging
	}{items, more}, err
}

func (c *Cloud) describeInstanceStatus(call request) (any, error) {
	instances, err := c.namedInstances(call, c.readTime())
	instances = slices.DeleteFunc(instances, func(i Instance) bool { return i.State != "running" && call.text("IncludeAllInstances") != "true" })
	type status struct {
		ID       string `xml:"instanceId"`
		State    string `xml:"instanceState>name"`
		Instance string `xml:"instanceStatus>status"`
		System   string `xml:"systemStatus>status"`
	}
	items, more := page(c, call.form, instances, func(i Instance) status {
		switch {
		case i.State != "running":
			return status{i.ID, i.State, "not-applicable", "not-applicable"}
		case i.Checked:
			return status{i.ID, i.State, "ok", "ok"}
		case c.images[i.Image].Impaired:
			return status{i.ID, i.State, "impaired", "ok"}
		}
		return status{i.ID, i.State, "initializing", "initializing"}
	})
	return struct {
		Items []status `xml:"instanceStatusSet>item"`
		paging
	}{items, more}, err
}

func (c *Cloud) describeInstanceTypes(call request) (any, error) {
	type size struct {
		Type  string `xml:"instanceType"`
		VCPUs int    `xml:"vCpuInfo>defaultVCpus"`
		MiB   int    `xml:"memoryInfo>sizeInMiB"`
	}
	items, more := page(c, call.form, call.texts("InstanceType"), func(name string) size {
		return size{name, int(vCPUs(name)), int(vCPUs(name)) * mibPerVCPU}
	})
	return struct {
		Items []size `xml:"instanceTypeSet>item"`
		paging
	}{items, more}, nil
}

func (c *Cloud) terminateInstances(call request) (any, error) {
	if len(call.texts("InstanceId")) == 0 {
		return nil, refuse("MissingParameter", "The request must contain the parameter InstanceId")
	}
	instances, err := c.namedInstances(call, c.now)
	type change struct {
		ID       string `xml:"instanceId"`
		Previous string `xml:"previousState>name"`
	}
	var items []change
	for _, instance := range instances {
		c.end(instance, EndedByCall)
		items = append(items, change{instance.ID, instance.State})
	}
	return struct {
		Items []change `xml:"instancesSet>item"`
	}{items}, err
}

func (c *Cloud) createTags(call request) (any, error) {
	for _, id := range call.texts("ResourceId") {
		if !c.tag(id, func(tags Tags) Tags { return tags.with(call.tags()) }) {
			return nil, refuse("InvalidID", "The ID '%s' is not valid", id)
		}
	}
	return returned{true}, nil
}

// tag reports false if there is no such fleet or instance.
func (c *Cloud) tag(id string, change func(Tags) Tags) bool {
	if fleet, found := c.fleets.get(c.now, id); found {
		fleet.Tags = change(fleet.Tags)
		c.putFleet(fleet)
		return true
	}
	instance, found := c.instances.get(c.now, id)
	if found {
		instance.Tags = change(instance.Tags)
		c.putInstance(instance)
	}
	return found
}
