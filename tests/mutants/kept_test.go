package mutants

// kept takes out the checks that a message stays in the queue until Temporal holds it.
var kept = []mutant{{
	name: "deletes a notice that Temporal refused", file: "worker/internal/intake/intake.go",
	from: "err = errors.Join(err, in.Submit(", to: "_ = errors.Join(err, in.Submit(",
	caughtBy: "TestAMessageIsDeletedOnlyOnceTemporalHoldsIt",
}, {
	name: "deletes an unreadable message that Temporal refused", file: "worker/internal/intake/intake.go",
	from: "_, err = in.Temporal.Client.SignalWithStartWorkflow(", to: "_, _ = in.Temporal.Client.SignalWithStartWorkflow(",
	caughtBy: "TestAMessageIsDeletedOnlyOnceTemporalHoldsIt",
}, {
	name: "deletes what it holds as it stops", file: "worker/internal/intake/intake.go",
	from: "if !in.store(ctx, b) {", to: "if in.store(ctx, b); false {",
	caughtBy: "TestAMessageIsDeletedOnlyOnceTemporalHoldsIt",
}, {
	name: "does not watch a warned instance that may yet join", file: "internal/domain/drain/sources.go",
	from: "forced && in.Placement.Joining", to: "false",
	caughtBy: "TestANewInstanceIsWatchedUntilItIsTooOldToJoin",
}, {
	name: "forgets on a retry what was left on an instance", file: "internal/domain/drain/causes.go",
	from: "\t\tstep.restart(now)\n", to: "\t\tstep.restart(now)\n\t\td.editSource(step.Source, func(p *Progress) { p.Left = \"\" })\n",
	caughtBy: "TestARetryDoesNotForgetWhatWasLeftOnTheInstance",
}, {
	name: "calls an instance drained that went first", file: "internal/domain/drain/report.go",
	from: "DrainEnded && d.Verified", to: "DrainEnded",
	caughtBy: "TestAnInstanceThatWentBeforeItWasShownEmptyIsNotCalledDrained",
}}
