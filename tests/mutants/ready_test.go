package mutants

// ready takes out the checks that what is needed next is seen to work first.
var ready = []mutant{{
	name: "finds a way out through a blackhole", file: "internal/domain/ready/egress.go",
	from: `if route.State != "active" {`, to: "if false {",
	caughtBy: "TestEgress",
}, {
	name: "finds a way out with no public address", file: "internal/domain/ready/egress.go",
	from: "if !h.public {", to: "if false {",
	caughtBy: "TestEgress",
}, {
	name: "counts an instance that fails its checks", file: "internal/domain/ready/gates.go",
	from: "case !instance.ChecksPassed:", to: "case false:",
	caughtBy: "TestAFleetIsReadyOnlyWithItsCapacityAtWork",
}, {
	name: "retires a fleet before its successor is ready", file: "activities/internal/fleet/succession.go",
	from: "return evidence, verdict.Err()", to: "return evidence, nil",
	caughtBy: "TestRetiringNeedsAReadySuccessor",
}, {
	name: "discards a fleet whose predecessor has ended", file: "activities/internal/fleet/fleets.go",
	from: "other == nil || !other.State.Live()", to: "other == nil",
	caughtBy: "TestDiscardingNeedsALivePredecessor",
}, {
	name: "puts a node into service that is not Ready", file: "internal/domain/drain/hooks.go",
	from: "case !node.Ready:", to: "case false:",
	caughtBy: "TestANewNodeGoesIntoServiceOnlyOnceItIsReady",
}, {
	name: "puts an instance into service that does not serve", file: "internal/domain/drain/hooks.go",
	from: "if serves.State != core.Met {", to: "if false {",
	caughtBy: "TestCompletingALaunchNeedsAWorkingInstance",
}, {
	name: "migrates before a snapshot is complete", file: "internal/domain/migration/migration.go",
	from: `case "completed":`, to: `case "completed", "pending":`,
	caughtBy: "TestEverySnapshotMustBeSeenComplete",
}, {
	name: "takes a pod for its own receiver", file: "internal/domain/scaledown/statefulset.go",
	from: "return name != pod", to: `return name != ""`,
	caughtBy: "TestAPodIsNotItsOwnReceiver",
}, {
	name: "stops a pod whose data has nowhere to go", file: "activities/internal/scaledown/statefulsets.go",
	from: "scaledown.Workable(set.StatefulSet), stoppable)", to: "scaledown.Workable(set.StatefulSet))",
	caughtBy: "TestNoPodIsStoppedOrDrainedWithoutAReceiver",
}, {
	name: "counts an instance that does not serve", file: "internal/domain/ready/gates.go",
	from: `case instance.Fault != "":`, to: "case false:",
	caughtBy: "TestRetiringNeedsASuccessorThatServesWhereTheFleetDoes",
}, {
	name: "takes its workflow's word for where a fleet serves", file: "activities/internal/fleet/succession.go",
	from: "roles = cancel.Roles.With(found)", to: "roles, _ = cancel.Roles, found",
	caughtBy: "TestRetiringNeedsASuccessorThatServesWhereTheFleetDoes",
}, {
	name: "takes a cluster that it could not search for none", file: "activities/internal/drain/ecs.go",
	from: "return roles, search.err", to: "return roles, nil",
	caughtBy: "TestRetiringNeedsASuccessorThatServesWhereTheFleetDoes",
}}
