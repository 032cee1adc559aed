package mutants

// pauses takes out each place where a pause holds.
var pauses = []mutant{{
	name: "goes to terminate during a pause", file: "activities/internal/drain/finish.go",
	from: "permitted, unpaused[i], granted,", to: "permitted, allPass(wait.For)[len(unpaused)-1], granted,",
	caughtBy: "TestADrainThatAPauseHoldsSaysSo",
}, {
	name: "takes pauses that cannot be read for none, in a drain", file: "activities/internal/drain/pause.go",
	from: "return drain.Passed(), err", to: "_ = err; return drain.Passed(), nil",
	caughtBy: "TestTerminateNeedsEveryProof",
}, {
	name: "takes pauses that cannot be read for none", file: "activities/internal/clients/pause.go",
	from: "return nil, err", to: "_ = err; return nil, nil",
	caughtBy: "TestAPauseHoldsADeploymentAndNoRollback",
}, {
	name: "goes to cordon during a pause", file: "activities/internal/drain/permit.go",
	from: "permitted.Passed() && !unpaused[i].Passed()", to: "false",
	caughtBy: "TestADrainThatAPauseHoldsSaysSo",
}, {
	name: "sends a queued eviction during a pause", file: "activities/internal/drain/pause.go",
	from: "if !result.Passed() {", to: "if !result.Passed() && false {",
	caughtBy: "TestAPauseHoldsAQueuedEvictionUnlessItIsForced",
}, {
	name: "sends a drain's write that a pause has overtaken", file: "activities/internal/drain/pause.go",
	from: "fence.Also(ctx, a.whileUnpaused(voluntary))", to: "ctx",
	caughtBy: "TestEachStageThatStopsWorkAsksAgainWhetherItMay",
}, {
	name: "has a group terminate an instance when a pause has overtaken that", file: "activities/internal/drain/exit.go",
	from: "a.whileUnpaused(alone)", to: "a.whileUnpaused(drain.Batch{Region: alone.Region})",
	caughtBy: "TestAGroupTerminatesOnlyAnInstanceThatItCanDoWithout",
}, {
	name: "holds a forced drain for a pause of its batch", file: "activities/internal/drain/pause.go",
	from: "send(ctx, forced, places)", to: "send(fence.Also(ctx, a.whileUnpaused(batch)), forced, places)",
	caughtBy: "TestAPauseHoldsNoForcedDrainThatSharesABatch",
}, {
	name: "begins a step that a pause has overtaken", file: "activities/internal/clients/pause.go",
	from: "if begun.Load() {", to: "if true {",
	caughtBy: "TestAPauseHoldsADeploymentAndNoRollback",
}, {
	name: "deploys during a pause", file: "activities/internal/deploy/services.go",
	from: "if !request.Restores {", to: "if false {",
	caughtBy: "TestAPauseHoldsADeploymentAndNoRollback",
}, {
	name: "kills containers during a pause", file: "activities/internal/deploy/escalation.go",
	from: "a.BeginDisruption(ctx)", to: "ctx, ctx.Err()",
	caughtBy: "TestAServicesTasksAndHostsAreSparedWithoutProof",
}, {
	name: "deletes a claim during a pause", file: "activities/internal/scaledown/statefulsets.go",
	from: "ctx, err = a.BeginDisruption(ctx)", to: "err = ctx.Err()",
	caughtBy: "TestAPauseKeepsAClaimThatIsProvenEmpty",
}, {
	name: "migrates during a pause", file: "activities/internal/migration/migrations.go",
	from: "a.BeginDisruption(ctx)", to: "ctx, ctx.Err()",
	caughtBy: "TestAPausedMigrationRunsOnceAfterwards",
}}

// dryRuns takes out what keeps a dry run from acting, and from taking a live worker's work.
var dryRuns = []mutant{{
	name: "writes to AWS", file: "activities/internal/cloud/refuse.go",
	from: "if !a.options.DryRun || ", to: "if true || ",
	caughtBy: "TestADryRunSendsNoWriteOfAnyService",
}, {
	name: "writes to Kubernetes", file: "activities/internal/kube/fence.go",
	from: "if f.dryRun && ", to: "if false && ",
	caughtBy: "TestADryRunSendsOnlyReads",
}, {
	name: "reads a queue that has no tag", file: "activities/intake.go",
	from: "!tagged || ", to: "tagged && ",
	caughtBy: "TestADryRunReadsNoQueueButItsOwn",
}, {
	name: "joins a namespace whose live workers are down", file: "worker/dryrun.go",
	from: "if used && !marked || ", to: "if used && false || ",
	caughtBy: "TestADryRunAndALiveWorkerShareNoNamespace",
}}
