package fleet

import (
	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/drain"
	"github.com/interlock-ops/interlock/internal/observed"
)

// The activities of a Fleet.
const (
	ExportFleet        core.Activity[observed.FleetRef, Export]              = "ExportFleet"
	FindNamedFleet     core.Activity[NamedFleetRequest, Observed]            = "FindNamedFleet"
	PreviewAdoption    core.Activity[AdoptRequest, Observed]                 = "PreviewAdoption"
	AdoptFleet         core.Activity[AdoptRequest, Observed]                 = "AdoptFleet"
	CompareFleet       core.Activity[ComparisonRequest, []core.Difference]   = "CompareFleet"
	LaunchFleet        core.Activity[LaunchRequest, string]                  = "LaunchFleet"
	ResizeFleet        core.Activity[ResizeRequest, core.Act]                = "ResizeFleet"
	CancelFleet        core.Activity[CancelRequest, core.Act]                = "CancelFleet"
	RetireFleet        core.Activity[CancelRequest, core.Act]                = "RetireFleet"
	DeleteTemplates    core.Activity[DeleteTemplatesRequest, core.Act]       = "DeleteTemplates"
	ForecastFleetRole  core.Activity[config.Fleet, core.Verdict]             = "ForecastFleetRole"
	FindUnrecorded     core.Activity[observed.FleetName, core.Verdict]       = "FindUnrecorded"
	ClaimFleet         core.Activity[observed.FleetRef, struct{}]            = "ClaimFleet"
	FindLeaks          core.Activity[[]string, LeakReport]                   = "FindLeaks"
	ReadFleetRecord    core.Activity[observed.FleetName, Record]             = "ReadFleetRecord"
	TaintOutdatedNodes core.Activity[TaintRequest, core.Act]                 = "TaintOutdatedNodes"
	ObserveFleet       core.Activity[core.Wait[ObserveRequest], Observation] = "SurveyFleet"
	ReadSpotMarks      core.Activity[string, []drain.SpotMark]               = "ReadSpotMarks"
)
