package checks

import (
	"github.com/interlock-ops/interlock/internal/core"
)

// Why an operation waits for its checks.
const (
	// Failing is a source's word that something is wrong. Only this may roll anything back.
	Failing core.Reason = "CheckFailing"
	// Unknown is the lack of a credible word either way.
	Unknown core.Reason = "CheckUnknown"
)

// Proof is that every check passes.
const Proof core.Proof = "Checks"
