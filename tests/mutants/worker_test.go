package mutants

// worker takes out the checks that keep a sick worker from doing harm, or from hiding it.
var worker = []mutant{{
	name: "takes a worker whose presence cannot be read for dead", file: "activities/internal/presence/sweep.go",
	from: "p.Temporal.IsPresent(ctx, holder); err != nil {", to: "p.Temporal.IsPresent(ctx, holder); false {",
	caughtBy: "TestOnlyAWaitThatNoWorkerRunsIsFailed",
}, {
	name: "recalls an answer while a signal is on its way", file: "internal/remote/answers.go",
	from: "if described.GetPendingWorkflowTask() != nil {", to: "if false {",
	caughtBy: "TestAnAnswerIsRecalledOnlyWhileNothingCanHaveChanged",
}, {
	name: "measures the consistency window by its own clock", file: "activities/internal/clients/clients.go",
	from: "Now: s.TemporalClock.at(now)", to: "Now: now",
	caughtBy: "TestTheConsistencyWindowIsMeasuredByTemporalsClock",
}, {
	name: "sends a spec with a key that the worker lacks", file: "client/keys.go",
	from: "!slices.Contains(theirs, ours[0])", to: "len(theirs) == 0",
	caughtBy: "TestNothingIsSentThatTheWorkerCannotRead",
}, {
	name: "runs a task that it cannot read", file: "internal/encryption/wire.go",
	from: "\tproto.Reset(reply)\n", to: "",
	caughtBy: "TestATaskThatCannotBeReadFailsNoPoll",
}, {
	name: "takes a step that panicked not to have acted", file: "activities/internal/drain/batch.go",
	from: "drain.Result{Acted: true}", to: "drain.Result{}",
	caughtBy: "TestAPanicFailsOnlyItsOwnInstance",
}, {
	name: "takes a shared read that panicked for an empty one", file: "activities/internal/poll/shared.go",
	from: "panics.Recover(&f.err)", to: "panics.Recover(new(error))",
	caughtBy: "TestAReadThatPanicsFailsOnlyItsCallers",
}, {
	name: "uses renewed credentials of another account", file: "activities/internal/cloud/cloud.go",
	from: "a.renewCredentials, a.guard(name)", to: "a.guard(name), a.renewCredentials",
	caughtBy: "TestACallWhoseCredentialsExpireIsSentAgain",
}, {
	name: "takes a workflow that it could not ask about to be well", file: "internal/remote/stuck.go",
	from: "return IgnoreNotFound(err)", to: "return nil",
	caughtBy: "TestEveryWorkflowThatIsStuckIsListed",
}}
