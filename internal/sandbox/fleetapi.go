package sandbox

import (
	"cmp"
	"slices"
	"time"
)

// fleetAPI holds the words in which the two fleet APIs differ.
type fleetAPI struct {
	spot                         bool
	idParameter, notFound        string
	doesNotExist, notCancellable string
	instanceTag                  string
}

var (
	spotAPI = fleetAPI{
		true, "SpotFleetRequestId", "InvalidSpotFleetRequestId.NotFound", "fleetRequestIdDoesNotExist", "fleetRequestNotInCancellableState",
		"aws:ec2spot:fleet-request-id",
	}
	ec2API = fleetAPI{
		false, "FleetId", "InvalidFleetId.NotFound", "fleetIdDoesNotExist", "fleetNotInDeletableState",
		"aws:ec2:fleet-id",
	}
	fleetTags = []string{spotAPI.instanceTag, ec2API.instanceTag}
)

func (api fleetAPI) find(c *Cloud, at time.Time, id string) (Fleet, error) {
	fleet, found := c.fleets.get(at, id)
	if !found || fleet.Forgotten || fleet.spot() != api.spot {
		return fleet, refuse(api.notFound, "The fleet '%s' does not exist", id)
	}
	return fleet, nil
}

// described is a fleet as one lagging read shows it.
type described struct {
	Fleet
	have Capacity
}

func (d described) activity() string {
	switch {
	case !d.Live():
		return ""
	case d.have.Total() < d.Target.Total():
		return "pending_fulfillment"
	}
	return "fulfilled"
}

// describe returns the page of fleets that a call asks for.
func (api fleetAPI) describe(c *Cloud, call request) ([]described, paging, error) {
	at, ids := c.readTime(), call.texts(api.idParameter)
	for _, id := range ids {
		if _, err := api.find(c, at, id); err != nil {
			return nil, paging{}, err
		}
	}
	if len(ids) == 0 {
		ids = c.fleets.ids
	}
	fleets := c.fleets.named(at, ids, func(f Fleet) bool { return f.spot() == api.spot && !f.Forgotten })
	items, more := page(c, call.form, fleets, func(fleet Fleet) described {
		d := described{Fleet: fleet}
		for _, id := range c.members[fleet.ID] {
			instance, _ := c.instances.get(at, id) // One that is not there yet is not up.
			if !instance.Marked || !fleet.Rebalances || c.options.CountsMarked {
				d.have.count(instance)
			}
		}
		return d
	})
	return items, more, nil
}

func (api fleetAPI) describeInstances(c *Cloud, call request) (any, error) {
	at := c.readTime()
	fleet, err := api.find(c, at, call.text(api.idParameter))
	type active struct {
		ID   string `xml:"instanceId"`
		Type string `xml:"instanceType"`
	}
	items, more := page(c, call.form, c.instances.among(at, c.members[fleet.ID], Instance.Up),
		func(i Instance) active { return active{i.ID, i.Type} })
	return struct {
		Items []active `xml:"activeInstanceSet>item"`
		paging
	}{items, more}, err
}

func (api fleetAPI) describeHistory(c *Cloud, call request) (any, error) {
	at := c.readTime()
	fleet, err := api.find(c, at, call.text(api.idParameter))
	if err != nil {
		return nil, err
	}
	from, err := time.Parse(time.RFC3339, call.text("StartTime"))
	if err != nil {
		return nil, refuse("MissingParameter", "The request must contain a valid StartTime")
	}
	events := slices.DeleteFunc(slices.Clone(c.history[fleet.ID]), func(e fleetEvent) bool { return e.At.Before(from) || e.At.After(at) })
	items, more := page(c, call.form, events, same)
	return struct {
		Items []fleetEvent `xml:"historyRecordSet>item"`
		paging
	}{items, more}, nil
}

// cancellation is one fleet's entry in the reply to a cancel. Only the id field of its API is set.
type cancellation struct {
	SpotID string         `xml:"spotFleetRequestId,omitempty"`
	EC2ID  string         `xml:"fleetId,omitempty"`
	Error  *cancelFailure `xml:"error"`
}

type cancelFailure struct {
	Code    string `xml:"code"`
	Message string `xml:"message"`
}

func (api fleetAPI) cancelAll(c *Cloud, call request) (done, failed []cancellation) {
	for _, id := range call.texts(api.idParameter) {
		entry := cancellation{EC2ID: id}
		if api.spot {
			entry = cancellation{SpotID: id}
		}
		switch fleet, err := api.find(c, c.now, id); {
		case call.failInside:
			entry.Error = &cancelFailure{"unexpectedError", "An unexpected error has occurred."}
		case err != nil:
			entry.Error = &cancelFailure{api.doesNotExist, "The fleet does not exist."}
		case !c.cancel(fleet, call.text("TerminateInstances") == "true"):
			entry.Error = &cancelFailure{api.notCancellable, "The fleet is " + fleet.State + "."}
		default:
			done = append(done, entry)
			continue
		}
		failed = append(failed, entry)
	}
	return done, failed
}

// useTemplates makes a request's launch template configs the fleet's ways to launch.
func (c *Cloud) useTemplates(fleet *Fleet, configs []form) error {
	fleet.Launches, fleet.configs = nil, echoTemplateConfigs(configs)
	for _, config := range configs {
		spec := config.child("LaunchTemplateSpecification")
		source, version, err := c.findVersion(spec, cmp.Or(spec.text("Version"), "$Default"))
		if err != nil {
			return err
		}
		overrides := config.items("Overrides")
		if len(overrides) == 0 {
			overrides = []form{{}}
		}
		for _, override := range overrides {
			fleet.Launches = append(fleet.Launches, Launch{
				Image: cmp.Or(override.text("ImageId"), version.Image), TemplateID: source.ID, TemplateVersion: spec.text("Version"), Weight: override.number("WeightedCapacity"),
				InstanceType: cmp.Or(override.text("InstanceType"), version.InstanceType, defaultType),
				SubnetID:     cmp.Or(override.text("SubnetId"), version.subnet()), Zone: override.text("AvailabilityZone"),
			})
		}
	}
	return nil
}
