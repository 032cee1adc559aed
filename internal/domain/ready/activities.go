package ready

import (
	"github.com/interlock-ops/interlock/internal/core"
)

// The activities that wait for gates.
const (
	AwaitEgress   core.Activity[core.Wait[EgressRequest], core.Verdict] = "AwaitEgress"
	AwaitInstance core.Activity[core.Wait[InstanceRequest], Readiness]  = "AwaitInstance"
)
