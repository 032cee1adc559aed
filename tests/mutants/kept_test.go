package mutants

// kept takes out the checks that a message stays in the queue until Temporal holds it.
var kept = []mutant{{
	name: "deletes a notice that Temporal refused", file: "worker/internal/intake/intake.go",
	from: "err = errors.Join(err, in.Temporal.Order(", to: "_ = errors.Join(err, in.Temporal.Order(",
	caughtBy: inIntake("TestAMessageIsDeletedOnlyOnceTemporalHoldsIt"),
}, {
	name: "deletes an unreadable message that Temporal refused", file: "worker/internal/intake/intake.go",
	from: "_, err = in.Temporal.Client.SignalWithStartWorkflow(", to: "_, _ = in.Temporal.Client.SignalWithStartWorkflow(",
	caughtBy: inIntake("TestAMessageIsDeletedOnlyOnceTemporalHoldsIt"),
}, {
	name: "deletes what it holds as it stops", file: "worker/internal/intake/intake.go",
	from: "if !in.store(ctx, b) {", to: "if in.store(ctx, b); false {",
	caughtBy: inIntake("TestAMessageIsDeletedOnlyOnceTemporalHoldsIt"),
}, {
	name: "does not watch a warned instance that may yet join", file: "internal/decide/course.go",
	from: "c.forced && c.Place.Joining", to: "false",
	caughtBy: inDecide("TestANewInstanceIsWatchedUntilItIsTooOldToJoin"),
}, {
	name: "forgets on a retry what was left on an instance", file: "internal/decide/progress.go",
	from: "Since: now, Left: step.Left}", to: "Since: now}",
	caughtBy: inDecide("TestARetryDoesNotForgetWhatWasLeftOnTheInstance"),
}, {
	name: "calls an instance drained that went first", file: "internal/decide/course.go",
	from: "c.Life.Gone() && len(c.Unsaved) == 0", to: "false",
	caughtBy: inDecide("TestAnInstanceThatWentBeforeItWasShownEmptyIsNotCalledDrained"),
}}
