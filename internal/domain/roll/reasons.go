package roll

import "github.com/interlock-ops/interlock/internal/core"

// Reasons of a Roll.
const (
	Rolled           core.Reason = "Rolled"
	UpToDate         core.Reason = "UpToDate"
	CleanedUp        core.Reason = "CleanedUp"
	LaunchFailed     core.Reason = "LaunchFailed"
	LaunchedOutdated core.Reason = "LaunchedOutdated"
	GroupContested   core.Reason = "GroupContested"
	Rebooting        core.Reason = "Rebooting"
)

// ProofPatched is that an instance's commands have succeeded, or that it has rebooted.
const ProofPatched core.Proof = "Patched"
