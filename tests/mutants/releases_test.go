package mutants

// releases takes out what keeps a release in order.
var releases = []mutant{{
	name: "takes the success of somebody else's spec for a step's", file: "internal/domain/release/operation.go",
	from: "case o.SupersededBy(status):", to: "case false:",
	caughtBy: "TestOnlyTheSuccessOfItsOwnSpecCompletesAStep",
}, {
	name: "takes a step that has failed for done", file: "internal/domain/release/record.go",
	from: "case operation.State == Succeeded:", to: "case operation.State != Interrupted:",
	caughtBy: "TestOnlyTheSuccessOfItsOwnSpecCompletesAStep",
}, {
	name: "keeps an approval for a spec that has changed", file: "internal/domain/release/record.go",
	from: `step.Name + "/" + r.Spec`, to: "step.Name",
	caughtBy: "TestAnApprovalHoldsOnlyForTheSpecThatWasApproved",
}, {
	name: "rolls every step back at once", file: "internal/domain/release/rollback.go",
	from: "if deploy.Wave != latest {", to: "if deploy.Wave > latest {",
	caughtBy: "TestARollbackGoesWaveByWaveAndStopsAtOneThatFails",
}, {
	name: "bakes while no worker watches", file: "internal/domain/release/bake.go",
	from: " || watched > checks.LongestGap", to: "",
	caughtBy: "TestOnlyWatchedTimeCountsInABake",
}, {
	name: "rolls back for one failed read", file: "internal/domain/release/bake.go",
	from: "FailedFor(time.Duration(r.FailAfter))", to: "FailedFor(0)",
	caughtBy: "TestOnlyAFailureThatLastsFailsABake",
}, {
	name: "starts a version while the last one still migrates", file: "workflows/internal/release/release.go",
	from: "if len(r.Record.Active) > 0 {", to: "if false {",
	caughtBy: "TestANewerVersionWaitsForASafePoint",
}, {
	name: "rolls an earlier version back at an abort", file: "workflows/internal/release/ending.go",
	from: " && ownRecord && underWay", to: " && (ownRecord || underWay || true)",
	caughtBy: "TestAnAbortRollsBackOnlyItsOwnVersion",
}}
