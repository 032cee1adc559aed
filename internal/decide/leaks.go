package decide

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/model"
)

// Holdings are one region's fleets, and what the operations that their tags name have on record.
type Holdings struct {
	Region, Owner string
	Fleets        []model.Fleet
	// Records has one for each name whose operation answered, which is nil if that is not open.
	// Read after the fleets, a record has the token of any launch that they show.
	Records map[string]*model.FleetRecord
}

// Names returns the names whose records matter.
func (h Holdings) Names() []string {
	var names []string
	for _, fleet := range h.Fleets {
		if name := fleet.Tags[model.TagName]; h.owns(fleet) && config.IsName(name) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (h Holdings) owns(fleet model.Fleet) bool { return fleet.Tags[model.TagOwner] == h.Owner }

// unheld reports whether a fleet is ours, and known not to be looked after.
func (h Holdings) unheld(fleet model.Fleet) bool {
	name := fleet.Tags[model.TagName]
	record, answered := h.Records[name]
	switch {
	case !h.owns(fleet), !answered && config.IsName(name):
		return false
	case record == nil || !record.Knows(fleet):
		return true
	}
	// A former fleet that shows as live is a lagging read, or is about to be taken back.
	return fleet.State.Dead() && slices.ContainsFunc(record.Former, func(former model.Former) bool { return former.Is(fleet) && former.Ended != model.Retired })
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
func (h Holdings) Strays(instances []model.Instance) []model.Instance {
	covered := map[string]bool{}
	for _, fleet := range h.Fleets {
		covered[fleet.ID] = h.owns(fleet)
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
	return slices.DeleteFunc(slices.Clone(instances), func(instance model.Instance) bool { return instance.Gone() || covered[instance.FleetID] })
}

// Leaks has an entry for each fleet that is live or has strays, and for each stray that is in none.
func (h Holdings) Leaks(strays []model.Instance) (leaks []model.Leak) {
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
			leaks = append(leaks, model.Leak{
				ID: instance.ID, Kind: model.KindLeak, Region: h.Region, Since: instance.Launched, Retire: h.drainCommand(instance.ID),
				Message: fmt.Sprintf("it is %s, tagged %s, and in none of this owner's fleets", instance.State, model.TagOwner),
			})
		}
	}
	return leaks
}

// fleetLeak also returns the operation that the fleet's tag names, and its record if it is open.
func (h Holdings) fleetLeak(fleet model.Fleet, what string) (leak model.Leak, operation string, record *model.FleetRecord) {
	name := fleet.Tags[model.TagName]
	operation, record = model.FleetName{Region: h.Region, Name: cmp.Or(name, fleet.ID)}.OperationID(), h.Records[name]
	why := operation + " is not running"
	switch {
	case !config.IsName(name):
		why = "its " + model.TagName + " tag names no operation"
	case record != nil:
		why = operation + " does not hold it"
	}
	return model.Leak{ID: fleet.ID, Kind: model.KindLeak, Region: h.Region, Since: fleet.Created, Message: what + ", and " + why}, operation, record
}

func (h Holdings) liveLeak(fleet model.Fleet) model.Leak {
	leak, operation, record := h.fleetLeak(fleet, fmt.Sprintf("it is %s with a target of %v", fleet.State, fleet.Target))
	name, adopt := fleet.Tags[model.TagName], "interlock adopt "+operation+" "+fleet.ID+" --wait"
	switch {
	case name != "" && !config.IsName(name):
		leak.Message += "; remove that tag to be shown commands"
	case fleet.Type != "" && fleet.Type != "maintain":
		leak.Message += "; it is of type " + fleet.Type + ", which cannot be adopted, so cancel it in EC2"
	case record == nil:
		apply := fmt.Sprintf("interlock import fleet %s --region %s --name %s | interlock apply -f -", fleet.ID, h.Region, cmp.Or(name, fleet.ID))
		leak.Adopt, leak.Retire = apply+" --wait", apply+" && interlock destroy "+operation+" --yes"
	case record.Destroying || slices.ContainsFunc(record.Members, func(member model.Member) bool { return !member.Cancelled }):
		leak.Retire = adopt // An operation drains any fleet that it has no use for.
	default:
		// In the other order, the operation might launch a replacement in between.
		leak.Adopt, leak.Retire = adopt, "interlock destroy "+operation+" --yes --wait=false && "+adopt
	}
	return leak
}

func (h Holdings) deadLeak(fleet model.Fleet, left []string) model.Leak {
	leak, operation, record := h.fleetLeak(fleet, fmt.Sprintf("it is %s with %s left (%s)", fleet.State, model.Count(len(left), "instance"), model.Some(left)))
	if leak.Retire = h.drainCommand(left...); record != nil && fleet.State.Lingering() {
		leak.Retire = "interlock adopt " + operation + " " + fleet.ID + " --wait"
	}
	return leak
}

func (h Holdings) drainCommand(instanceIDs ...string) string {
	return fmt.Sprintf(`printf '{kind: Drain, region: %s, instanceId: %%s, then: terminate}\n---\n' %s | interlock apply -f - --wait`, h.Region, strings.Join(instanceIDs, " "))
}
