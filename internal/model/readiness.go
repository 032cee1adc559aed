package model

import "github.com/interlock-ops/interlock/config"

// InstanceQuestion asks whether one instance passes its gates.
type InstanceQuestion struct {
	Region string `json:"region"`
	// Tags pick the instance if InstanceID is empty.
	InstanceID string            `json:"instanceId,omitempty"`
	Tags       map[string]string `json:"tags,omitempty"`
	Egress     config.Egress     `json:"egress"`
	Endpoints  []string          `json:"endpoints,omitempty"`
	VolumeIDs  []string          `json:"volumeIds,omitempty"`
	Inside     InsideGates       `json:"inside,omitzero"`
	Waivers    []Waiver          `json:"waivers,omitempty"`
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

// Readiness answers an InstanceQuestion.
type Readiness struct {
	Verdict
	Instance ReadyInstance `json:"instance,omitzero"`
	// Evidence has each gate, once all are passed.
	Evidence []Evidence `json:"evidence,omitempty"`
}

// ReadyInstance is what later steps need to know of an instance.
type ReadyInstance struct {
	ID        string   `json:"id"`
	Windows   bool     `json:"windows,omitempty"`
	VolumeIDs []string `json:"volumeIds,omitempty"`
}
