package config

import (
	"cmp"
	"encoding/json"
	"math"
	"regexp"
	"strings"
	"time"

	"github.com/interlock-ops/interlock/config/internal/decode"
	"github.com/interlock-ops/interlock/config/internal/fleetrequest"
)

// KindFleet is the kind of a [Fleet].
const KindFleet = "Fleet"

// Fleet keeps one Spot Fleet or EC2 Fleet running, and replaces it when its request changes.
type Fleet struct {
	Name   string `json:"name"`
	Region string `json:"region"`
	// Capacity overrides the request's own target capacity. It may be zero.
	Capacity *int `json:"capacity,omitempty"`
	// Demand sizes the fleet in place of Capacity.
	Demand *Demand `json:"demand,omitempty"`
	// SpotFleet decodes into the AWS SDK's SpotFleetRequestConfigData. Exactly one of SpotFleet and
	// EC2Fleet is set.
	SpotFleet json.RawMessage `json:"spotFleet,omitempty"`
	// EC2Fleet decodes into the AWS SDK's CreateFleetInput.
	EC2Fleet json.RawMessage `json:"ec2Fleet,omitempty"`
	Ready    Gates           `json:"ready,omitzero"`
	Drain    DrainPolicy     `json:"drain,omitzero"`
	Relaunch Relaunch        `json:"relaunch,omitzero"`
	Replace  Replace         `json:"replace,omitzero"`
	// Checks must pass before a replacement begins, and whenever it takes old instances away.
	Checks []Check `json:"checks,omitempty"`
	// OnDemandFallback, if set, lets on-demand capacity stand in for spot that cannot be had.
	OnDemandFallback *Fallback `json:"onDemandFallback,omitempty"`
	Health           Health    `json:"health,omitzero"`
	// Acknowledge names the options of the request by which AWS may terminate undrained instances.
	Acknowledge []string `json:"acknowledge,omitempty"`
	// Adopt allows taking over a live fleet of this owner and name that Temporal has no record of.
	Adopt bool `json:"adopt,omitempty"`
	// AdoptFleet is the id of a fleet to take over in place of launching one.
	AdoptFleet string `json:"adoptFleet,omitempty"`
}

var fleetIDPattern = regexp.MustCompile(`^(sfr|fleet)-[0-9a-z-]{1,64}$`)

// IsFleetID reports whether text has the form of either fleet API's ids.
func IsFleetID(text string) bool { return fleetIDPattern.MatchString(text) }

// Kind returns [KindFleet].
func (*Fleet) Kind() string { return KindFleet }

// ID returns fleet/REGION/NAME.
func (f *Fleet) ID() string { return "fleet/" + f.Region + "/" + f.Name }

// LongRunning returns true: a fleet is looked after until it is destroyed.
func (*Fleet) LongRunning() bool { return true }

// MarshalJSON encodes the fleet with its kind.
func (f Fleet) MarshalJSON() ([]byte, error) {
	type fields Fleet
	return json.Marshal(struct {
		Kind string `json:"kind"`
		fields
	}{KindFleet, fields(f)})
}

// DesiredCapacity returns Capacity if it is set, and otherwise the request's own target.
func (f *Fleet) DesiredCapacity() int {
	if f.Capacity != nil {
		return *f.Capacity
	}
	return f.stated().total
}

// Target splits a total capacity between the two markets. The request's default market takes
// whatever the other one's stated count leaves.
func (f *Fleet) Target(total int) (spot, onDemand int) {
	stated := f.stated()
	fixed := min(stated.otherMarket, total)
	if stated.onDemandByDefault {
		return fixed, total - fixed
	}
	return total - fixed, fixed
}

// MaxCapacity is the most that a fleet may be asked for, by the unit that its request counts in.
// It is EC2's default quota for all of a region's fleets together, with a GiB of memory as one.
func MaxCapacity(unit string) int {
	const most, mibPerGiB = 100_000, 1024
	if unit == "memory-mib" {
		return most * mibPerGiB
	}
	return most
}

// MaxCapacity is that of the fleet's own unit.
func (f *Fleet) MaxCapacity() int { return MaxCapacity(f.Unit()) }

// Unit is what the request counts capacity in. It is empty for instances or weights.
func (f *Fleet) Unit() string { return f.stated().unit }

// statedCapacity is what a request of either API says about its size.
type statedCapacity struct {
	total             int
	otherMarket       int
	onDemandByDefault bool
	unit              string
}

// stated reads the request's capacity. Load and Parse return only requests that decode, so one that
// does not was built by hand, and states nothing.
func (f *Fleet) stated() statedCapacity {
	var spotFleet struct {
		TargetCapacity, OnDemandTargetCapacity int
		TargetCapacityUnitType                 string
	}
	if json.Unmarshal(f.SpotFleet, &spotFleet) == nil {
		return statedCapacity{total: spotFleet.TargetCapacity, otherMarket: spotFleet.OnDemandTargetCapacity, unit: spotFleet.TargetCapacityUnitType}
	}
	var ec2Fleet struct {
		TargetCapacitySpecification struct {
			TotalTargetCapacity, OnDemandTargetCapacity, SpotTargetCapacity int
			DefaultTargetCapacityType, TargetCapacityUnitType               string
		}
	}
	if json.Unmarshal(f.EC2Fleet, &ec2Fleet) != nil {
		return statedCapacity{}
	}
	target := ec2Fleet.TargetCapacitySpecification
	stated := statedCapacity{total: target.TotalTargetCapacity, otherMarket: target.OnDemandTargetCapacity, unit: target.TargetCapacityUnitType}
	if target.DefaultTargetCapacityType == "on-demand" {
		stated.otherMarket, stated.onDemandByDefault = target.SpotTargetCapacity, true
	}
	return stated
}

func (f *Fleet) read(doc *specDocument) {
	doc.decode(f, "spotFleet", "spotFleetFile", "ec2Fleet", "ec2FleetFile", "checks")
	checkName(doc.Get("name"))
	f.Checks = readChecks(doc.Get("checks"))
	f.Region = doc.region()
	if f.Capacity != nil {
		checkCount(doc.Get("capacity"), *f.Capacity, 0)
	}
	if f.Demand != nil {
		f.Demand.check(doc.Get("demand"))
		forbid(doc.Value, "cannot be used together with demand, which has min and max", "capacity")
	}
	if f.OnDemandFallback != nil {
		checkCount(doc.Get("onDemandFallback", "max"), f.OnDemandFallback.Max, 1)
	}
	if id := doc.Get("adoptFleet"); id.Present() && !IsFleetID(f.AdoptFleet) {
		id.Faultf("%.70q is not a fleet's id, which starts with sfr- or fleet-", f.AdoptFleet)
	}
	f.Replace.check(doc.Get("replace"))
	f.Ready.check(doc.Get("ready"))
	forbid(doc.Get("ready"), "applies only to one instance, not to a fleet", "volumeIds")
	f.Drain.check(doc.Get("drain"))
	f.Relaunch.check(doc.Get("relaunch"))
	for _, name := range doc.Get("acknowledge").Items() {
		name.OneOf(fleetrequest.Hazards()...)
	}
	f.readRequest(doc)
	if doc.origin.isNew() {
		f.checkLimit(doc)
	}
}

func (f *Fleet) checkLimit(doc *specDocument) {
	field, capacity := doc.Get("capacity"), f.DesiredCapacity()
	if f.Demand != nil {
		field, capacity = doc.Get("demand", "max"), f.Demand.Max
	}
	if capacity > f.MaxCapacity() {
		field.Faultf("%d is above the limit of %d", capacity, f.MaxCapacity())
	}
}

// readRequest reads the AWS request from whichever of its four fields is there.
func (f *Fleet) readRequest(doc *specDocument) {
	context := fleetrequest.Context{HasCapacity: f.Capacity != nil || f.Demand != nil, FallsBack: f.OnDemandFallback != nil, Acknowledged: f.Acknowledge}
	if doc.origin.isNew() {
		context.Now = time.Now()
	}
	found := ""
	for _, key := range []string{"spotFleet", "spotFleetFile", "ec2Fleet", "ec2FleetFile"} {
		request := doc.Get(key)
		if !request.Present() {
			continue
		}
		if found != "" {
			request.Faultf("cannot be used together with %s", found)
		}
		found = cmp.Or(found, key)

		api, inFile := strings.CutSuffix(key, "File")
		if inFile {
			var ok bool
			if request, ok = doc.include(request); !ok {
				continue
			}
		}
		if api == "spotFleet" {
			f.SpotFleet = fleetrequest.SpotFleet(request, context)
		} else {
			f.EC2Fleet = fleetrequest.EC2Fleet(request, context)
		}
	}
	if found == "" {
		doc.Get("spotFleet").Faultf("is required, or else one of ec2Fleet, spotFleetFile and ec2FleetFile")
	}
}

// Fallback says when on-demand capacity stands in for spot. It goes again as the spot comes.
type Fallback struct {
	// After is how long spot capacity may be missing. The default is 5m.
	After Duration `json:"after,omitempty"`
	// Max is the most capacity that may stand in. By default all of it may.
	Max int `json:"max,omitempty"`
}

// WithDefaults returns f with every unset field at its default.
func (f Fallback) WithDefaults() Fallback {
	f.After, f.Max = cmp.Or(f.After, Duration(5*time.Minute)), cmp.Or(f.Max, math.MaxInt32)
	return f
}

// Health says when an instance is replaced for failing its status checks.
type Health struct {
	// Grace is how long it may fail them. The default is 10m.
	Grace Duration `json:"grace,omitempty"`
}

// WithDefaults returns h with every unset field at its default.
func (h Health) WithDefaults() Health {
	h.Grace = cmp.Or(h.Grace, Duration(10*time.Minute))
	return h
}

// Relaunch says how a fleet that died is launched again.
type Relaunch struct {
	// Backoff is the wait before the second relaunch within Window, and doubles for each one after
	// that. The first is immediate. The default is 30s.
	Backoff Duration `json:"backoff,omitempty"`
	// Limit is how many relaunches are allowed within Window. The default is 3.
	Limit int `json:"limit,omitempty"`
	// Window is how long a relaunch counts against Limit. The default is 1h.
	Window Duration `json:"window,omitempty"`
}

// WithDefaults returns r with every unset field at its default.
func (r Relaunch) WithDefaults() Relaunch {
	r.Backoff = cmp.Or(r.Backoff, Duration(30*time.Second))
	r.Limit = cmp.Or(r.Limit, 3)
	r.Window = cmp.Or(r.Window, Duration(time.Hour))
	return r
}

func (r Relaunch) check(v decode.Value) {
	if limit := v.Get("limit"); limit.Present() && r.Limit < 1 {
		limit.Faultf("must be at least 1")
	}
}

func (f *Fleet) within(l Limits) error {
	err := cmp.Or(l.Region(f.Region), l.Commands(f.Drain.Commands), l.Commands(f.Ready.Probes), l.checks(f.Checks))
	if err == nil && f.Demand != nil {
		err = cmp.Or(l.DemandURL(f.Demand.URL), l.Region(cmp.Or(QueueRegion(f.Demand.Queue), f.Region)))
	}
	return err
}
