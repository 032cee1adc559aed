package sandbox

import (
	"strconv"
	"time"
)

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
	Managed   bool         `xml:"operator>managed"`
	addressesXML
}

func (c *Cloud) describeInstances(call request) (any, error) {
	at := c.readTime()
	instances, more, err := c.findInstances(call, at, every, func(i Instance) facets {
		return facets{"instance-id": i.ID, "instance-state-name": i.State, "image-id": i.Image, "private-ip-address": i.Address}
	})
	type reservation struct {
		Instance instanceXML `xml:"instancesSet>item"`
	}
	var items []reservation
	for _, i := range instances {
		item := instanceXML{
			ID: i.ID, State: i.State, Image: i.Image, Type: i.Type, SubnetID: i.SubnetID, VPC: vpc, Zone: i.Zone, Launched: i.launched.UTC(), Tags: i.Tags.xml(),
			Root: device(0), Volumes: c.mappingsXML(at, i.ID), Managed: i.Managed, addressesXML: i.addressesXML(),
		}
		if isPublic(i.SubnetID) && i.Up() {
			// This range is reserved for documentation, and leads nowhere.
			item.Address = "203.0.113." + strconv.Itoa(1+c.instances.rank[i.ID]%254)
		}
		if i.Spot {
			item.Lifecycle = "spot"
		}
		if c.images[i.Image].Windows {
			item.Platform = "windows"
		}
		items = append(items, reservation{item})
	}
	return struct {
		Items []reservation `xml:"reservationSet>item"`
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
	ids, err := namedInstances(call, func(id string) bool {
		_, found := c.knownInstance(c.now, id)
		return found
	})
	type change struct {
		ID       string `xml:"instanceId"`
		Previous string `xml:"previousState>name"`
	}
	var items []change
	for _, instance := range c.instances.named(c.now, ids, every) {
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
