package model

import (
	"slices"
)

// Invocation is an SSM command's run on one instance.
type Invocation struct {
	CommandID string `json:"commandId"`
	Status    string `json:"status"`
	Details   string `json:"details,omitempty"`
	// Step, one of Steps, is the one that the exit code and the output are of.
	Step  string `json:"step,omitempty"`
	Steps int    `json:"steps,omitempty"`
	// Idle is set if every step was skipped, and Crashed if the agent lost the process that ran them.
	Idle       bool   `json:"idle,omitempty"`
	Crashed    bool   `json:"crashed,omitempty"`
	StepFailed bool   `json:"stepFailed,omitempty"`
	ExitCode   int    `json:"exitCode,omitempty"`
	Stdout     string `json:"stdout,omitempty"`
	Stderr     string `json:"stderr,omitempty"`
}

// Ended reports whether SSM will say no more about it.
func (i Invocation) Ended() bool {
	return slices.Contains([]string{"Success", "Failed", "TimedOut", "Cancelled"}, i.Status)
}

// Succeeded reports whether it, and each of its steps, did.
func (i Invocation) Succeeded() bool {
	return i.Status == "Success" && i.ExitCode == 0 && !i.StepFailed && !i.Idle
}
