package mutants

// deploys takes out the checks that keep a deploy from losing a task, a field of its definition, or a sound revision.
var deploys = []mutant{{
	name: "counts a task whose own target is unhealthy", file: "internal/observed/servicehealth.go",
	from: "len(targets) == 0 || unwell", to: "len(targets) == 0 || unwell && false",
	caughtBy: "TestOnlyATasksOwnTargetsCount",
}, {
	name: "counts a task that is no target", file: "internal/observed/servicehealth.go",
	from: "len(targets) == 0 || unwell", to: "unwell",
	caughtBy: "TestOnlyATasksOwnTargetsCount",
}, {
	name: "lets an unhealthy revision bake", file: "internal/domain/deploy/rollout_stages.go",
	from: "stage.Bakes && well", to: "stage.Bakes",
	caughtBy: "TestOnlyASoundDeploymentGetsECSsOwnWaits",
}, {
	name: "rolls a sound deployment back", file: "workflows/internal/deploy/deploy.go",
	from: "state.Whole || state.PlannedWait != nil", to: "state.Whole",
	caughtBy: "TestTheDefaultTimeoutLeavesECSItsOwnWaits",
}, {
	name: "forces a deployment twice", file: "internal/domain/deploy/rollout.go",
	from: `rollout.Replaces != "" && `, to: "false && ",
	caughtBy: "TestAForcedUpdateIsNotRepeatedWhileAReadMayMissIt",
}, {
	name: "forces a deployment again while the first may not show yet", file: "workflows/internal/deploy/rollout.go",
	from: "rollout.SentAt = r.LandsBy", to: "",
	caughtBy: "TestAForcedUpdateThatLandsLateAndShowsLateIsNotRepeated",
}, {
	name: "sends a hotfix while an earlier update may still land", file: "workflows/internal/deploy/rollout.go",
	from: "!state.At.Before(r.LandsBy)", to: "true",
	caughtBy: "TestAnUpdateThatLandsLateDoesNotUndoAHotfix",
}, {
	name: "forces a task without asking its host", file: "internal/domain/deploy/escalation.go",
	from: " && !needsHostsWord(t, request.Step)", to: "",
	caughtBy: "TestNoTaskIsForcedWithAProofMissing",
}, {
	name: "replaces a host without asking it", file: "internal/domain/deploy/escalation.go",
	from: "case needsHostsWord(task, untried[0]):", to: "case false:",
	caughtBy: "TestAHostsOwnStopTimeoutIsWaitedOut",
}, {
	name: "takes a host that does not answer to have the default", file: "internal/domain/deploy/service.go",
	from: "byDefault == 0 && host.Connected", to: "false",
	caughtBy: "TestAHostsOwnStopTimeoutIsWaitedOut",
}, {
	name: "kills a FireLens task early", file: "activities/internal/cloud/revisions.go",
	from: " || c.FirelensConfiguration != nil", to: "",
	caughtBy: "TestContainersThatStopInTurnEachGetTheirTime",
}, {
	name: "replaces a host while its containers are being stopped", file: "internal/domain/deploy/escalation.go",
	from: "State == ScriptRunning:", to: `State == "never":`,
	caughtBy: "TestTheNextRungWaitsForAScriptThatStillRuns",
}, {
	name: "drains a lost host unasked", file: "workflows/internal/deploy/escalation.go",
	from: "if forbidden && ", to: "if forbidden && false && ",
	caughtBy: "TestALostHostIsDrainedOnlyIfThatIsAllowed",
}, {
	name: "drains a Managed Instance", file: "internal/domain/deploy/escalation_hosts.go",
	from: " && !host.Managed", to: "",
	caughtBy: "TestALostHostIsDrainedOnlyIfThatIsAllowed",
}, {
	name: "deploys a definition that lost a field", file: "activities/internal/cloud/drafts.go",
	from: "len(dropped) == 0", to: "true",
	caughtBy: "TestAFieldThatECSDropsIsNotDeployed",
}, {
	name: "undoes an undo", file: "internal/domain/deploy/undo.go",
	from: "request.Undo.From == \"\" && wentBack", to: "false && wentBack",
	caughtBy: "TestAnUndoFindsWhatServedAndNeverRollsForward",
}, {
	name: "returns to a revision that never served", file: "internal/domain/deploy/undo.go",
	from: "if deployment.Served() {", to: "if deployment.Status != \"\" {",
	caughtBy: "TestAnUndoFindsWhatServedAndNeverRollsForward",
}, {
	name: "takes back another tool's later deployment", file: "internal/domain/deploy/undo.go",
	from: "!rollout.LeavesOnly || ", to: "true || ",
	caughtBy: "TestAWayBackLeavesAThirdRevisionAlone",
}, {
	name: "holds an earlier deployment's failures against a deploy", file: "internal/domain/deploy/failures.go",
	from: "task.StartedBy == view.Primary().ID && ", to: "",
	caughtBy: "TestOnlyTasksThatKeepFailingFailADeploy",
}, {
	name: "rolls a hotfix back for the failure that it is to fix", file: "internal/domain/deploy/bake.go",
	from: "case !b.Passed || ", to: "case ",
	caughtBy: "TestOnlyALastingFailureOfItsOwnFailsADeploysChecks",
}, {
	name: "rolls back on a check with no result", file: "internal/domain/checks/streak.go",
	from: "s.Verdict.Reason == Failing && ", to: "s.Verdict.State != core.Met && ",
	caughtBy: "TestOnlyAnUnbrokenStreakLasts",
}, {
	name: "shows an environment variable's value", file: "internal/domain/deploy/definition.go",
	from: "\"environment\", ", to: "",
	caughtBy: "TestWhatECSFillsInIsNoDifferenceAndASecretIsNotShown",
}}
