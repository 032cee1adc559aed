package config

import (
	"cmp"
	"encoding/json"
	"fmt"
)

// ImportFleet completes a spec that has a live fleet's request, so that applying it changes nothing.
// With no name, it takes the nearest to the fleet's Name tag. The error, if any, is [Faults].
func ImportFleet(fleet Fleet, nameTag string) (imported Import, err error) {
	if fleet.Name = cmp.Or(fleet.Name, nearestName(nameTag, maxNameSize)); fleet.Name == "" {
		return imported, Faults{{Message: fleet.AdoptFleet + " has no tag to take a name from; give --name"}}
	}
	type maintenance struct {
		CapacityRebalance struct{ ReplacementStrategy string }
	}
	var request struct {
		ReplaceUnhealthyInstances, TerminateInstancesWithExpiration bool
		ValidUntil, InstanceInterruptionBehavior                    string
		SpotMaintenanceStrategies                                   maintenance
		SpotOptions                                                 struct {
			MaintenanceStrategies        maintenance
			InstanceInterruptionBehavior string
		}
	}
	text := fleet.SpotFleet
	if text == nil {
		text = fleet.EC2Fleet
	}
	if err := json.Unmarshal(text, &request); err != nil {
		return imported, Faults{{Message: fmt.Sprintf("the request of %s cannot be read: %v", fleet.AdoptFleet, err)}}
	}

	rebalance := cmp.Or(request.SpotMaintenanceStrategies, request.SpotOptions.MaintenanceStrategies).CapacityRebalance
	acknowledge := func(hazard string, present bool) {
		if present {
			fleet.Acknowledge = append(fleet.Acknowledge, hazard)
			imported.notef("%s lets AWS terminate undrained instances, and cannot be changed on a live fleet, so it is acknowledged; "+
				"turning it off in the spec replaces the fleet", hazard)
		}
	}
	acknowledge("TerminateInstancesWithExpiration", request.TerminateInstancesWithExpiration)
	acknowledge("ReplaceUnhealthyInstances", request.ReplaceUnhealthyInstances)
	acknowledge("ReplacementStrategy", rebalance.ReplacementStrategy == "launch-before-terminate")
	behavior := cmp.Or(request.InstanceInterruptionBehavior, request.SpotOptions.InstanceInterruptionBehavior)
	acknowledge("InstanceInterruptionBehavior", behavior == "stop" || behavior == "hibernate")
	if request.ValidUntil != "" {
		imported.notef("the fleet expires at %s, and cannot be launched again after that; removing ValidUntil from the spec replaces it", request.ValidUntil)
	}
	imported.noteUndrained()
	imported.Specs = []*Fleet{&fleet}
	return imported, nil
}
