package mutants

// ready takes out the checks that what is needed next is seen to work first.
var ready = []mutant{{
	name: "finds a way out through a blackhole", file: "internal/decide/egress.go",
	from: `if route.State != "active" {`, to: "if false {",
	caughtBy: inDecide("TestEgress"),
}, {
	name: "finds a way out with no public address", file: "internal/decide/egress.go",
	from: "if !h.public {", to: "if false {",
	caughtBy: inDecide("TestEgress"),
}, {
	name: "counts an instance that fails its checks", file: "internal/decide/readiness.go",
	from: "case !instance.ChecksPassed:", to: "case false:",
	caughtBy: inDecide("TestAFleetIsReadyOnlyWithItsCapacityAtWork"),
}, {
	name: "retires a fleet before its successor is ready", file: "activities/fleets.go",
	from: "Detail: verdict.Message}, verdict.Err()", to: "Detail: verdict.Message}, nil",
	caughtBy: inActivities("TestRetiringNeedsAReadySuccessor"),
}, {
	name: "discards a fleet whose predecessor has ended", file: "activities/fleets.go",
	from: "other == nil || !other.State.Live()", to: "other == nil",
	caughtBy: inActivities("TestDiscardingNeedsALivePredecessor"),
}, {
	name: "puts a node into service that is not Ready", file: "internal/decide/nodes.go",
	from: "case !node.Ready:", to: "case false:",
	caughtBy: inActivities("TestCompletingALaunchNeedsAWorkingInstance"),
}, {
	name: "migrates before a snapshot is complete", file: "internal/decide/migration.go",
	from: `case "completed":`, to: `case "completed", "pending":`,
	caughtBy: inDecide("TestEverySnapshotMustBeSeenComplete"),
}, {
	name: "takes a pod for its own receiver", file: "internal/decide/statefulset.go",
	from: "return name != pod", to: `return name != ""`,
	caughtBy: inDecide("TestAPodIsNotItsOwnReceiver"),
}, {
	name: "stops a pod whose data has nowhere to go", file: "activities/statefulsets.go",
	from: "decide.Workable(set.StatefulSet), stoppable)", to: "decide.Workable(set.StatefulSet))",
	caughtBy: inActivities("TestNoPodIsStoppedOrDrainedWithoutAReceiver"),
}}
