package sandbox

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// Capacity is an amount in each market.
type Capacity struct{ Spot, OnDemand float64 }

// Total is the amount in both.
func (c Capacity) Total() float64 { return c.Spot + c.OnDemand }

func (c *Capacity) market(spot bool) *float64 {
	if spot {
		return &c.Spot
	}
	return &c.OnDemand
}

// count adds an instance, if it is up.
func (c *Capacity) count(instance Instance) {
	if instance.Up() {
		*c.market(instance.Spot) += instance.Weight
	}
}

// Fleet is a Spot Fleet or an EC2 Fleet. State is in Spot Fleet's words for both.
type Fleet struct {
	ID, State, Type string
	Target          Capacity
	Tags            Tags
	Launches        []Launch
	// Unit is what capacity counts, if not weights.
	Unit string
	// TerminatesExcess is the policy by which AWS picks instances to go when the target falls.
	TerminatesExcess bool
	// Rebalances is Capacity Rebalancing with the strategy launch.
	Rebalances bool
	// Balancers are the target groups in which it registers its instances.
	Balancers []string
	// Stranded is set if one of its subnets had no way out when it was created.
	Stranded bool
	// Forgotten is set once no call lists it.
	Forgotten bool

	created, since    time.Time
	next              Capacity
	onDemandByDefault bool
	// request and configs are what a description gives back of its request.
	request, configs echo
}

// Launch is one way in which a fleet launches an instance.
type Launch struct {
	Image, InstanceType, SubnetID string
	Weight                        float64
	// Zone places it if there is no SubnetID, which may name several.
	Zone string
	// TemplateID and TemplateVersion are set if it comes from a launch template.
	TemplateID, TemplateVersion string
}

// subnets returns those that it may launch into.
func (l Launch) subnets() []string {
	return strings.FieldsFunc(cmp.Or(l.SubnetID, defaultSubnet(l.Zone)), func(r rune) bool { return r == ',' || r == ' ' })
}

// Live reports whether the fleet still launches instances.
func (f Fleet) Live() bool {
	return f.State == "submitted" || f.State == "active" || f.State == "modifying"
}

func (f Fleet) spot() bool { return strings.HasPrefix(f.ID, "sfr-") }

// fleetEvent is an entry of a fleet's history.
type fleetEvent struct {
	At          time.Time `xml:"timestamp"`
	Type        string    `xml:"eventType"`
	SubType     string    `xml:"eventInformation>eventSubType"`
	Description string    `xml:"eventInformation>eventDescription"`
}

func (c *Cloud) setState(fleet Fleet, state string) {
	fleet.State, fleet.since = state, c.now
	c.putFleet(fleet)
	c.tell(fleet, "fleetRequestChange", state, "")
}

// tell adds to a fleet's history, unless it says so already.
func (c *Cloud) tell(fleet Fleet, eventType, subType, description string) {
	if events := c.history[fleet.ID]; len(events) == 0 || events[len(events)-1].SubType != subType {
		c.history[fleet.ID] = append(events, fleetEvent{c.now.UTC(), eventType, subType, description})
	}
}

func (c *Cloud) advanceFleets() {
	c.offerRoom()
	for _, fleet := range c.fleets.named(c.now, c.stirredFleets.due(c.now), every) {
		if (fleet.State == "submitted" || fleet.State == "modifying") && c.now.Sub(fleet.since) < c.options.FleetTime {
			c.stirredFleets.add(c.now, fleet.ID)
			continue
		}
		members := c.instances.among(c.now, c.members[fleet.ID], func(i Instance) bool { return i.State != "terminated" })
		switch {
		case fleet.State == "submitted":
			c.setState(fleet, "active")
		case fleet.State == "modifying":
			fleet.Target = fleet.next
			c.setState(fleet, "active")
			c.shed(fleet, members)
		case fleet.State == "active" && !fleet.Forgotten:
			c.maintain(fleet, members)
		case strings.HasPrefix(fleet.State, "cancelled_") && len(members) == 0:
			c.setState(fleet, "cancelled")
		}
	}
}

func fulfilled(members []Instance) (have Capacity) {
	for _, instance := range members {
		have.count(instance)
	}
	return have
}

// shed is AWS picking its own victims, oldest first.
func (c *Cloud) shed(fleet Fleet, members []Instance) {
	have := fulfilled(members)
	for _, instance := range members {
		if left := have.market(instance.Spot); fleet.TerminatesExcess && instance.Up() && *left-instance.Weight >= *fleet.Target.market(instance.Spot) {
			*left -= instance.Weight
			c.end(instance, EndedAsExcess)
		}
	}
}

// idempotent is what a client token was first used for.
type idempotent struct{ request, id string }

// once returns the id that a token has made already, or else makes one.
func (c *Cloud) once(call request, token string, create func() (string, error)) (string, error) {
	const maxToken = 64
	earlier, used := c.tokens[token]
	switch {
	case len(token) > maxToken:
		return "", refuse("InvalidParameterValue", "The client token is longer than %d characters.", maxToken)
	case used && earlier.request != call.values.Encode():
		return "", refuse("IdempotentParameterMismatch", "The client token was used before with other parameters.")
	case used:
		return earlier.id, nil
	}
	id, err := create()
	if err == nil && token != "" {
		c.tokens[token] = idempotent{call.values.Encode(), id}
	}
	return id, err
}

func checkLaunches(launches []Launch) error {
	if len(launches) == 0 {
		return refuse("InvalidParameterValue", "The request has nothing to launch.")
	}
	for _, launch := range launches {
		if !strings.HasPrefix(launch.Image, "ami-") {
			return refuse("InvalidAMIID.Malformed", "Invalid id: %q (expecting \"ami-...\")", launch.Image)
		}
	}
	return nil
}

func (c *Cloud) addFleet(fleet Fleet) (string, error) {
	if err := checkLaunches(fleet.Launches); err != nil {
		return "", err
	}
	for _, launch := range fleet.Launches {
		for _, subnet := range launch.subnets() {
			fleet.Stranded = fleet.Stranded || !c.network.connected(subnet)
		}
	}
	fleet.Type, fleet.created = cmp.Or(fleet.Type, "maintain"), c.now
	c.setState(fleet, "submitted")
	if slices.ContainsFunc(fleet.Launches, func(launch Launch) bool { return c.images[launch.Image].Invalid }) {
		c.actor, fleet.since = "", c.now
		c.tell(fleet, "error", "spotFleetRequestConfigurationInvalid", "The image is not available.")
		c.setState(fleet, "failed")
	}
	return fleet.ID, nil
}

// modify keeps the fleet's launches unless it is given configs.
func (c *Cloud) modify(fleet Fleet, target Capacity, terminatesExcess bool, configs []form) error {
	if fleet.Type != "maintain" || fleet.State != "active" && (fleet.spot() || fleet.State != "submitted") {
		return refuse("FleetNotInModifiableState", "The fleet %s is %s, and cannot be modified.", fleet.ID, fleet.State)
	}
	if len(configs) > 0 {
		if fleet.configs == nil {
			return refuse("InvalidParameterCombination", "Launch template configs cannot be given to a fleet that has launch specifications.")
		}
		if err := c.useTemplates(&fleet, configs); err != nil {
			return err
		}
		if err := checkLaunches(fleet.Launches); err != nil {
			return err
		}
	}
	fleet.next, fleet.TerminatesExcess = target, terminatesExcess
	c.setState(fleet, "modifying")
	return nil
}

// cancel reports false if the fleet is past that.
func (c *Cloud) cancel(fleet Fleet, terminate bool) bool {
	switch {
	case !fleet.Live() && fleet.State != "cancelled_running":
		return false
	case terminate:
		c.setState(fleet, "cancelled_terminating")
		for _, instance := range c.instances.among(c.now, c.members[fleet.ID], every) {
			c.end(instance, EndedWithFleet)
		}
	case fleet.Live():
		c.setState(fleet, "cancelled_running")
		for _, instance := range c.instances.among(c.now, c.members[fleet.ID], func(i Instance) bool { return i.Spot && i.State == "stopped" }) {
			c.end(instance, EndedWithFleet)
		}
	}
	return true
}
