package mutants

// pauses takes out each place where a pause holds.
var pauses = []mutant{{
	name: "terminates during a pause", file: "activities/internal/drain/finish.go",
	from: "permitted, unpaused[i], granted,", to: "permitted, allPass(wait.For)[len(unpaused)-1], granted,",
	caughtBy: "TestTerminateNeedsEveryProof",
}, {
	name: "takes pauses that cannot be read for none, in a drain", file: "activities/internal/drain/pause.go",
	from: "return drain.Passed(), err", to: "_ = err; return drain.Passed(), nil",
	caughtBy: "TestTerminateNeedsEveryProof",
}, {
	name: "takes pauses that cannot be read for none", file: "activities/internal/clients/pause.go",
	from: "return nil, err", to: "_ = err; return nil, nil",
	caughtBy: "TestAPauseHoldsADeploymentAndNoRollback",
}, {
	name: "cordons during a pause", file: "activities/internal/drain/admission.go",
	from: "permitted.Passed() && !unpaused[i].Passed()", to: "false",
	caughtBy: "TestEachStageThatStopsWorkAsksAgainWhetherItMay",
}, {
	name: "sends a queued eviction during a pause", file: "activities/internal/drain/pause.go",
	from: "return a.unpaused(ctx, batch, time.Now())[0].Verdict.Err()", to: "_ = batch; return nil",
	caughtBy: "TestAPauseHoldsAQueuedEvictionUnlessItIsForced",
}, {
	name: "deploys during a pause", file: "activities/internal/deploy/services.go",
	from: "if !request.Restores {", to: "if false {",
	caughtBy: "TestAPauseHoldsADeploymentAndNoRollback",
}, {
	name: "kills containers during a pause", file: "activities/internal/deploy/escalation.go",
	from: "a.Unpaused(ctx)", to: "ctx.Err()",
	caughtBy: "TestAServicesTasksAndHostsAreSparedWithoutProof",
}, {
	name: "deletes a claim during a pause", file: "activities/internal/scaledown/statefulsets.go",
	from: "err = a.Unpaused(ctx)", to: "err = ctx.Err()",
	caughtBy: "TestAPauseKeepsAClaimThatIsProvenEmpty",
}, {
	name: "migrates during a pause", file: "activities/internal/migration/migrations.go",
	from: "a.Unpaused(ctx)", to: "ctx.Err()",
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
