package roll

import "github.com/interlock-ops/interlock/internal/core"

// Reasons of a Roll.
const (
	Rolled           core.Reason = "Rolled"
	UpToDate         core.Reason = "UpToDate"
	Rejected         core.Reason = "Rejected"
	CleanedUp        core.Reason = "CleanedUp"
	LaunchFailed     core.Reason = "LaunchFailed"
	LaunchedOutdated core.Reason = "LaunchedOutdated"
	GroupContested   core.Reason = "GroupContested"
	Baking           core.Reason = "Baking"
	AwaitingApproval core.Reason = "AwaitingApproval"
	Rebooting        core.Reason = "Rebooting"
)

// ProofPatched is that an instance's commands have succeeded, or that it has rebooted.
const ProofPatched core.Proof = "Patched"
