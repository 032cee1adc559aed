package ready

import (
	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/observed"
)

// InstanceRequest asks whether one instance passes its gates.
type InstanceRequest struct {
	Region string `json:"region"`
	// Tags pick the instance if InstanceID is empty.
	InstanceID string            `json:"instanceId,omitempty"`
	Tags       map[string]string `json:"tags,omitempty"`
	Egress     config.Egress     `json:"egress"`
	Endpoints  []string          `json:"endpoints,omitempty"`
	VolumeIDs  []string          `json:"volumeIds,omitempty"`
	Inside     InsideGates       `json:"inside,omitzero"`
	Waivers    []core.Waiver     `json:"waivers,omitempty"`
	// Serving asks that it work everywhere it belongs.
	Serving bool `json:"serving,omitempty"`
}

// CloudInit is what is asked of cloud-init. The zero value asks nothing.
type CloudInit string

// What may be asked of cloud-init.
const (
	CloudInitRequired  CloudInit = "required"
	CloudInitIfPresent CloudInit = "ifPresent"
)

// InsideGates are those that are checked through the SSM agent.
type InsideGates struct {
	// Agent is set if any of them is.
	Agent         bool      `json:"agent,omitempty"`
	CloudInit     CloudInit `json:"cloudInit,omitempty"`
	AllowDegraded bool      `json:"allowDegraded,omitempty"`
	Probes        []string  `json:"probes,omitempty"`
	// Token keeps the result of an earlier probe from counting.
	Token string `json:"token,omitempty"`
}

// The exit codes by which the probe's script says which gate is shut.
const (
	ExitCloudInitRunning = 80 + iota
	ExitCloudInitFailed
	ExitCloudInitDegraded
	ExitCloudInitAbsent
	ExitProbeFailed
)

// ExitInterrupted is how a migration's script says that it had been started before, and never ended.
const ExitInterrupted = 199

// Readiness answers an InstanceRequest.
type Readiness struct {
	core.Verdict
	Instance Instance `json:"instance,omitzero"`
	// Evidence has each gate, once all are passed.
	Evidence []core.Evidence `json:"evidence,omitempty"`
}

// Instance is what later steps need to know of an instance.
type Instance struct {
	ID        string   `json:"id"`
	Windows   bool     `json:"windows,omitempty"`
	VolumeIDs []string `json:"volumeIds,omitempty"`
}

// EgressRequest asks whether instances in these places could reach what they need.
type EgressRequest struct {
	Region     string               `json:"region"`
	Placements []observed.Placement `json:"placements"`
	Egress     config.Egress        `json:"egress"`
	Endpoints  []string             `json:"endpoints,omitempty"`
}
