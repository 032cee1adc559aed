package mutants

// keptClaims are the checks of Proven that keep a claim from a watcher, and a verify pod from the wrong folder.
var keptClaims = []mutant{{
	name: "lets a watcher delete a claim that a spec kept", file: "internal/domain/scaledown/statefulset.go",
	from: "if Retained(request.Spec, ordinal) {", to: "if false {",
	caughtBy: "TestOnlyASpecThatRunsOnceDeletesARetainedClaim",
}, {
	name: "forgets that an override kept a claim", file: "internal/domain/scaledown/keep.go",
	from: "keepsAll || keptAs(record, ordinal.Number).PassedOver", to: "keepsAll",
	caughtBy: "TestAChoiceToKeepClaimsIsRecordedOnce",
}, {
	name: "deletes a claim before its hold is over", file: "internal/domain/scaledown/statefulset.go",
	from: "recipe.Hold > 0 && !request.HoldOver", to: "false",
	caughtBy: "TestNoClaimIsDeletedBeforeItsHoldIsOver",
}, {
	name: "counts time at 0 replicas towards a hold", file: "internal/domain/scaledown/keep.go",
	from: "set.Replicas == 0", to: "false",
	caughtBy: "TestAHoldCountsOnlyWhileTheClaimStaysOrphaned",
}, {
	name: "verifies the folder that the lock pod's own variable names", file: "activities/internal/kube/lockmounts.go",
	from: "own >= 0 && !sameVariable(to.Env[own], variable)", to: "false",
	caughtBy: "TestNoLockPodMountsAnotherFolderThanTheRealOne",
}, {
	name: "forgets an abort when Temporal does", file: "activities/internal/clients/watched.go",
	from: "aborted := recorded", to: "aborted := false",
	caughtBy: "TestAnAbortIsRecordedOnItsSet",
}, {
	name: "cordons an instance that it may not terminate", file: "activities/internal/drain/access.go",
	from: "errs[in.ID] != nil", to: "false",
	caughtBy: "TestADrainIsPermittedOnlyIfAWSWouldLetItFinish",
}, {
	name: "terminates an instance when it only meant to ask", file: "activities/internal/cloud/dryrun.go",
	from: "DryRun: aws.Bool(true)", to: "DryRun: aws.Bool(false)",
	caughtBy: "TestADrainIsPermittedOnlyIfAWSWouldLetItFinish",
}}
