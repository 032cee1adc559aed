package fleet

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/observed"
)

// Only an operation's spec says how its instances finish their work, so no command is given that would terminate one without it.
const (
	adoptAdvice = "Apply its spec with --adopt, so that its instances get their drain.commands. To be rid of it, set `capacity: 0` first, and then destroy it."
	drainAdvice = "Once you know how an instance finishes its work, apply a Drain for it with those commands and `then: terminate`."
)

// Holdings are one region's fleets, and what the operations that their tags name have on record.
type Holdings struct {
	Region, Owner, Installation string
	Fleets                      []observed.Fleet
	// Records has one for each name whose operation answered, which is nil if that is not open.
	// Read after the fleets, a record has the token of any launch that they show.
	Records map[string]*Record
}

// Names returns the names whose records matter.
func (h Holdings) Names() []string {
	var names []string
	for _, fleet := range h.Fleets {
		if name := fleet.Tags[observed.TagName]; h.owns(fleet) && config.IsName(name) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (h Holdings) owns(fleet observed.Fleet) bool {
	return fleet.Tags[observed.TagOwner] == h.Owner && !Foreign(fleet, h.Installation)
}

// OfOthers returns the ids of the fleets that have this owner and another installation's identity, and may have instances.
func (h Holdings) OfOthers() (ids []string) {
	for _, fleet := range h.Fleets {
		if fleet.Tags[observed.TagOwner] == h.Owner && Foreign(fleet, h.Installation) && (fleet.State.Live() || fleet.State.Lingering()) {
			ids = append(ids, fleet.ID)
		}
	}
	return ids
}

// unheld reports whether a fleet is ours, and known not to be looked after.
func (h Holdings) unheld(fleet observed.Fleet) bool {
	name := fleet.Tags[observed.TagName]
	record, answered := h.Records[name]
	switch {
	case !h.owns(fleet), !answered && config.IsName(name):
		return false
	case record == nil || !record.Knows(fleet):
		return true
	}
	// A former fleet that shows as live is a lagging read, or is about to be taken back.
	return fleet.State.Dead() && slices.ContainsFunc(record.Former, func(former Former) bool { return former.Is(fleet) && former.Ended != Retired })
}

// Abandoned returns the ids of the dead fleets whose instances, if they have any, are leaks.
func (h Holdings) Abandoned() (ids []string) {
	for _, fleet := range h.Fleets {
		if h.unheld(fleet) && fleet.State.Dead() && !strings.HasSuffix(string(fleet.State), "_terminating") {
			ids = append(ids, fleet.ID)
		}
	}
	return ids
}

// Strays keeps, of instances that are tagged as the owner's or are in its fleets, those that are leaks.
func (h Holdings) Strays(instances []observed.Instance) []observed.Instance {
	covered := map[string]bool{}
	for _, fleet := range h.Fleets {
		covered[fleet.ID] = fleet.Tags[observed.TagOwner] == h.Owner
	}
	for _, id := range h.Abandoned() {
		covered[id] = false
	}
	for _, record := range h.Records {
		if record != nil {
			for _, member := range record.Members {
				covered[member.ID] = member.ID != ""
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(instances), func(instance observed.Instance) bool { return instance.Gone() || covered[instance.FleetID] })
}

// Leaks has an entry for each fleet that is live or has strays, and for each stray that is in none.
func (h Holdings) Leaks(strays []observed.Instance) (leaks []Leak) {
	byFleet := map[string][]string{}
	for _, instance := range strays {
		byFleet[instance.FleetID] = append(byFleet[instance.FleetID], instance.ID)
	}
	for _, fleet := range h.Fleets {
		switch left := byFleet[fleet.ID]; {
		case !h.unheld(fleet):
		case !fleet.State.Dead():
			leaks = append(leaks, h.liveLeak(fleet))
		case len(left) > 0:
			leaks = append(leaks, h.deadLeak(fleet, left))
			delete(byFleet, fleet.ID)
		}
	}
	for _, instance := range strays {
		if byFleet[instance.FleetID] != nil {
			leaks = append(leaks, Leak{
				ID: instance.ID, Kind: KindLeak, Region: h.Region, Since: instance.Launched, Advice: drainAdvice,
				Message: fmt.Sprintf("it is %s, tagged %s, and in none of this owner's fleets", instance.State, observed.TagOwner),
			})
		}
	}
	return leaks
}

// fleetLeak also returns the operation that the fleet's tag names, and its record if it is open.
func (h Holdings) fleetLeak(fleet observed.Fleet, what string) (leak Leak, operation string, record *Record) {
	name := fleet.Tags[observed.TagName]
	operation, record = observed.FleetName{Region: h.Region, Name: cmp.Or(name, fleet.ID)}.OperationID(), h.Records[name]
	why := operation + " is not running"
	switch {
	case !config.IsName(name):
		why = "its " + observed.TagName + " tag names no operation"
	case record != nil:
		why = operation + " does not hold it"
	}
	return Leak{ID: fleet.ID, Kind: KindLeak, Region: h.Region, Since: fleet.Created, Message: what + ", and " + why}, operation, record
}

func (h Holdings) liveLeak(fleet observed.Fleet) Leak {
	leak, operation, record := h.fleetLeak(fleet, fmt.Sprintf("it is %s with a target of %v", fleet.State, fleet.Target))
	name, adopt := fleet.Tags[observed.TagName], "interlock adopt "+operation+" "+fleet.ID+" --wait"
	switch {
	case name != "" && !config.IsName(name):
		leak.Message += "; remove that tag to be shown commands"
	case fleet.Type != "" && fleet.Type != "maintain":
		leak.Message += "; it is of type " + fleet.Type + ", which cannot be adopted, so cancel it in EC2"
	case record == nil:
		leak.Advice = adoptAdvice
		if h.safeToImport(fleet) {
			const importAndApply = "interlock import fleet %s --region %s --name %s | interlock apply -f - --wait"
			leak.Adopt = fmt.Sprintf(importAndApply, fleet.ID, h.Region, cmp.Or(name, fleet.ID))
		}
	case record.Destroying || slices.ContainsFunc(record.Members, func(member Member) bool { return !member.IsCancelled() }):
		leak.Retire = adopt // An operation drains any fleet that it has no use for.
	default:
		// In the other order, the operation might launch a replacement in between.
		leak.Adopt, leak.Retire = adopt, "interlock destroy "+operation+" --yes --wait=false && "+adopt
	}
	return leak
}

// safeToImport reports whether an imported spec, which has no drain.commands, would have nothing to terminate:
// neither a surplus, nor the instances of another fleet of the same name.
func (h Holdings) safeToImport(fleet observed.Fleet) bool {
	name := fleet.Tags[observed.TagName]
	hasNamesake := name != "" && slices.ContainsFunc(h.Fleets, func(other observed.Fleet) bool {
		return other.ID != fleet.ID && observed.Tagged(other, h.Owner, name) && (other.State.Live() || other.State.Lingering())
	})
	return !hasNamesake && fleet.Fulfilled.Total() <= float64(fleet.Target.Total())
}

func (h Holdings) deadLeak(fleet observed.Fleet, left []string) Leak {
	leak, operation, record := h.fleetLeak(fleet, fmt.Sprintf("it is %s with %s left (%s)", fleet.State, core.Count(len(left), "instance"), core.Some(left)))
	switch {
	case !fleet.State.Lingering():
		leak.Advice = drainAdvice
	case record == nil:
		leak.Advice = adoptAdvice
	default:
		leak.Retire = "interlock adopt " + operation + " " + fleet.ID + " --wait"
	}
	return leak
}

// KindLeak sets a leak apart from the operations that it is listed with.
const KindLeak = "Leak"

// Leak is a fleet or an instance that carries this owner's tags, and that no open workflow has on record.
type Leak struct {
	// ID is the fleet's or the instance's.
	ID      string `json:"id"`
	Kind    string `json:"kind"`
	Region  string `json:"region"`
	Message string `json:"message"`
	// Since is when it was launched.
	Since time.Time `json:"since"`
	// Advice is the best thing to do, if no command can be given for that.
	Advice string `json:"advice,omitempty"`
	// Adopt and Retire are shell commands. One that cannot be done, or that could destroy work, is empty.
	Adopt  string `json:"adopt"`
	Retire string `json:"retire"`
}

// LeakReport is what a search for leaks found. It is complete only if Unchecked is empty.
type LeakReport struct {
	Regions []string `json:"regions"`
	Leaks   []Leak   `json:"leaks"`
	// Unchecked says what could not be read, and why.
	Unchecked []string `json:"unchecked,omitempty"`
}
