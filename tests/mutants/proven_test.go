package mutants

// proven takes out the checks that nothing is destroyed without its proofs.
var proven = []mutant{{
	name: "terminates a protected instance", file: "internal/domain/drain/permit.go",
	from: "!waived && instance.Protected()", to: "!waived && false",
	caughtBy: "TestPermittedNeedsEveryProof",
}, {
	name: "drains an instance that is needed again", file: "internal/domain/drain/permit.go",
	from: "if NeededAgain(in, seen) {", to: "if false {",
	caughtBy: "TestADrainDoesNotBeginOnceItsFleetNeedsTheInstance",
}, {
	name: "takes a call that failed for the start of a drain", file: "internal/domain/drain/drain.go",
	from: "progress.Touched && !progress.Unsure", to: "progress.Touched",
	caughtBy: "TestADrainDoesNotBeginOnceItsFleetNeedsTheInstance",
}, {
	name: "takes back a drain whose commands may have arrived", file: "activities/internal/drain/permit.go",
	from: "len(runs) == 0 && !listed.Passed()", to: "false",
	caughtBy: "TestADrainIsTakenBackOnlyIfItsCommandsAreKnownNotToHaveArrived",
}, {
	name: "terminates a do-not-disrupt node", file: "internal/domain/drain/permit.go",
	from: "node != nil && node.DoNotDisrupt", to: "false",
	caughtBy: "TestANodeThatIsAnnotatedIsProtected",
}, {
	name: "terminates an instance that is not empty", file: "activities/internal/drain/finish.go",
	from: "granted, proof.empty[i])", to: "granted)",
	caughtBy: "TestTerminateNeedsEveryProof",
}, {
	name: "takes its workflow's word that an instance is stopped", file: "activities/internal/drain/finish.go",
	from: "in.State = seen[i].State()", to: "",
	caughtBy: "TestTerminateNeedsEveryProof",
}, {
	name: "takes a failed read for a proof", file: "activities/internal/drain/batch.go",
	from: "failure.Judge(err)\n\t\t\t}\n\t\t\tresults[i]", to: "core.Metf(\"\")\n\t\t\t}\n\t\t\tresults[i]",
	caughtBy: "TestTerminateNeedsEveryProof",
}, {
	name: "trusts ECS's listings while they lag", file: "internal/domain/drain/ecs.go",
	from: "(c.Vacated.IsZero() || !c.Clock.Shows(vacated))", to: "c.Vacated.IsZero()",
	caughtBy: "TestTerminateNeedsEveryProof",
}, {
	name: "takes targets that were just registered for gone", file: "internal/domain/drain/loadbalancers.go",
	from: "!clock.Shows(restored)", to: "false",
	caughtBy: "TestTerminateNeedsEveryProof",
}, {
	name: "takes a mistyped target group for empty", file: "activities/internal/drain/loadbalancers.go",
	from: "len(t.missing) > 0", to: "false",
	caughtBy: "TestTerminateNeedsEveryProof",
}, {
	name: "terminates without reading demand", file: "activities/internal/drain/demand.go",
	from: "d.notBusy(ctx, batch, in, since, time.Time{})", to: "drain.Passed(), nil",
	caughtBy: "TestTerminateNeedsItsOwnWordThatTheInstanceIsIdle",
}, {
	name: "completes the hook of an instance that is not empty", file: "activities/internal/drain/finish.go",
	from: "result := proof.empty[i]\n\t\tif !result.Passed() {", to: "result := proof.empty[i]\n\t\tif false {",
	caughtBy: "TestCompletingAHookNeedsAnEmptyInstance",
}, {
	name: "lets EC2 pick who goes when a Spot Fleet shrinks", file: "activities/internal/cloud/spotfleet.go",
	from: "count(target.Total()), ExcessCapacityTerminationPolicy: types.ExcessCapacityTerminationPolicyNoTermination,", to: "count(target.Total()),",
	caughtBy: "TestNoInstanceGoesWithItsFleetsTargetOrItsFleet",
}, {
	name: "lets EC2 pick who goes when an EC2 Fleet shrinks", file: "activities/internal/cloud/ec2fleet.go",
	from: "ExcessCapacityTerminationPolicy: types.FleetExcessCapacityTerminationPolicyNoTermination,", to: "",
	caughtBy: "TestNoInstanceGoesWithItsFleetsTargetOrItsFleet",
}, {
	name: "cancels a Spot Fleet with its instances", file: "activities/internal/cloud/spotfleet.go",
	from: "TerminateInstances: aws.Bool(false)", to: "TerminateInstances: aws.Bool(true)",
	caughtBy: "TestNoInstanceGoesWithItsFleetsTargetOrItsFleet",
}, {
	name: "cancels an EC2 Fleet with its instances", file: "activities/internal/cloud/ec2fleet.go",
	from: "TerminateInstances: aws.Bool(false)", to: "TerminateInstances: aws.Bool(true)",
	caughtBy: "TestNoInstanceGoesWithItsFleetsTargetOrItsFleet",
}, {
	name: "rules out a second run of the commands too soon", file: "internal/domain/drain/commands.go",
	from: "!clock.Shows(landed)", to: "false",
	caughtBy: "TestASecondRunOfCommandsIsRuledOutOnlyByAFullListingTwoWindowsOn",
}, {
	name: "takes a command that failed for a drain", file: "internal/domain/drain/commands.go",
	from: "invocation.Succeeded()", to: `invocation.Status == "Success"`,
	caughtBy: "TestOnlyASuccessThatExitedZeroIsDrained",
}, {
	name: "takes a busy instance for idle", file: "internal/observed/demand.go",
	from: "return reading.Busy[instanceID]", to: "return false",
	caughtBy: "TestNotBusyNeedsAFreshWord",
}, {
	name: "believes demand from before the drain", file: "internal/domain/drain/demand.go",
	from: "reading.At.Before(from.Truncate(time.Second))", to: "false",
	caughtBy: "TestNotBusyNeedsAFreshWord",
}, {
	name: "takes an open node for empty", file: "internal/domain/drain/kubernetes.go",
	from: "case !node.Closed && !node.Deleted:", to: "case false:",
	caughtBy: "TestANodeIsEmptyOnlyIfItIsClosedAndBare",
}, {
	name: "takes a node with pods for empty", file: "internal/domain/drain/kubernetes.go",
	from: "if len(names) == 0 {", to: "if true {",
	caughtBy: "TestANodeIsEmptyOnlyIfItIsClosedAndBare",
}, {
	name: "takes a node with volumes for empty", file: "internal/domain/drain/kubernetes.go",
	from: "case len(node.Volumes) > 0 && node.Ready:", to: "case false:",
	caughtBy: "TestANodeIsEmptyOnlyIfItIsClosedAndBare",
}, {
	name: "takes a node that it cannot see for empty", file: "internal/domain/drain/kubernetes.go",
	from: `case tag == "", c.State.Gone():`, to: "case true:",
	caughtBy: "TestAnInstanceThatIsTaggedForAClusterMustBeFoundInIt",
}, {
	name: "deletes a pod before its deadline", file: "internal/domain/drain/pods.go",
	from: `case why != "" && lastChance:`, to: `case why != "":`,
	caughtBy: "TestAPodIsDeletedOnlyWhenItsDeadlineLeavesNoChoice",
}, {
	name: "evicts a do-not-disrupt pod", file: "internal/domain/drain/pods.go",
	from: "case doNotDisrupt(pod, c.Now):", to: "case false:",
	caughtBy: "TestAPodIsDeletedOnlyWhenItsDeadlineLeavesNoChoice",
}, {
	name: "evicts from a node that was given back", file: "activities/internal/kube/evictions.go",
	from: "node == nil || !node.Closed", to: "node == nil",
	caughtBy: "TestOnlyThePodThatWasSeenLeavesAndOnlyAClosedNode",
}, {
	name: "takes a host with a listed task for empty", file: "internal/domain/drain/ecs.go",
	from: "case len(tasks) > 0:", to: "case false:",
	caughtBy: "TestAHostIsEmptyOnlyIfItDrainsAndBothOfECSsAccountsAgree",
}, {
	name: "takes a host with a counted task for empty", file: "internal/domain/drain/ecs.go",
	from: "host.Running > 0 || host.Status", to: "host.Status",
	caughtBy: "TestAHostIsEmptyOnlyIfItDrainsAndBothOfECSsAccountsAgree",
}, {
	name: "takes a target that is draining for gone", file: "internal/domain/drain/loadbalancers.go",
	from: "case len(listed) == 0:", to: "case len(listed) == 0 || listed[0].Draining:",
	caughtBy: "TestATargetThatIsDrainingIsStillATarget",
}, {
	name: "forces a task that was not told to stop", file: "internal/domain/deploy/service.go",
	from: "task.Stopping() && known && ", to: "known && ",
	caughtBy: "TestNoTaskIsForcedWithAProofMissing",
}, {
	name: "forces a task before its time", file: "internal/domain/deploy/service.go",
	from: "view.Deregistration + timeout", to: "timeout",
	caughtBy: "TestATaskIsStuckOnlyAfterAllItsTime",
}, {
	name: "forces a protected task", file: "internal/domain/deploy/escalation.go",
	from: "|| isProtected ||", to: "|| isProtected && false ||",
	caughtBy: "TestNoTaskIsForcedWithAProofMissing",
}, {
	name: "forces a task when every agent is silent", file: "internal/domain/deploy/escalation.go",
	from: "view.Blind || len(tasks) == 0", to: "len(tasks) == 0",
	caughtBy: "TestNoTaskIsForcedWithAProofMissing",
}, {
	name: "uses a rung that is not allowed", file: "internal/domain/deploy/escalation.go",
	from: "!slices.Contains(allowed, r) || ", to: "",
	caughtBy: "TestAStuckTaskGetsJustTheAllowedRungsGentlestFirst",
}, {
	name: "uses a rung without reading protection", file: "activities/internal/deploy/escalation.go",
	from: "cluster.Protection(ctx, request.Tasks)", to: "map[string]bool{request.Tasks[0]: false}, error(nil)",
	caughtBy: "TestEachRungNeedsATaskThatIsSeenToBeStuck",
}, {
	name: "strands a task that is not stuck", file: "internal/domain/drain/ecs.go",
	from: " || !slices.Contains(stranded.Tasks, t.ARN)", to: "",
	caughtBy: "TestOnlyTheStuckTasksOfADrainingHostMayBeStranded",
}, {
	name: "strands a protected task", file: "internal/domain/drain/ecs.go",
	from: "if protected[task.ARN] {", to: "if false {",
	caughtBy: "TestStuckTasksAreAbandonedOnlyAboveTheirServicesMinimum",
}, {
	name: "strands the tasks of a service that it cannot see", file: "internal/domain/drain/ecs.go",
	from: `case view.Name == "":`, to: "case false:",
	caughtBy: "TestStuckTasksAreAbandonedOnlyAboveTheirServicesMinimum",
}, {
	name: "strands the tasks of a service below its minimum", file: "internal/domain/drain/ecs.go",
	from: "case ready < least:", to: "case false:",
	caughtBy: "TestStuckTasksAreAbandonedOnlyAboveTheirServicesMinimum",
}, {
	name: "strands tasks without reading their service", file: "activities/internal/drain/ecs.go",
	from: "check.Abandonable(protected, view), nil", to: "drain.Passed(core.Evidence{Detail: core.Digest([]any{protected, view})}), nil",
	caughtBy: "TestAHostGoesWithStuckTasksOnlyIfTheirServiceIsSeenToDoWithout",
}, {
	name: "deregisters a host that is not terminated", file: "activities/internal/deploy/services.go",
	from: `state != "terminated" && state != observed.StateUnknown`, to: "false",
	caughtBy: "TestDeregisteringNeedsAnInstanceThatIsSeenToBeTerminated",
}, {
	name: "takes the templates of a live fleet for unused", file: "internal/domain/fleet/ownership.go",
	from: "i >= 0 && fleets[i].State.Dead()", to: "i >= 0",
	caughtBy: "TestTemplatesAreUnusedOnlyOnceTheirFleetIsSeenToHaveEnded",
}, {
	name: "deletes templates without asking whether they are used", file: "activities/internal/fleet/fleets.go",
	from: "fleet.Unused(request.Former, fleets)", to: `core.Evidence{}, core.Metf("%v", fleets)`,
	caughtBy: "TestTemplatesGoOnlyAfterTheirFleetAndByTheirOwner",
}, {
	name: "deletes a claim on the drain's own word", file: "internal/domain/scaledown/statefulset.go",
	from: " && request.Ticket.Role == observed.RoleVerify", to: "",
	caughtBy: "TestNoClaimIsDeletedWithAProofMissing",
}, {
	name: "deletes a claim on another attempt's word", file: "internal/domain/scaledown/statefulset.go",
	from: " || lock.Ticket != ticket", to: "",
	caughtBy: "TestNoClaimIsDeletedWithAProofMissing",
}, {
	name: "deletes a claim that its lock has let go of", file: "internal/domain/scaledown/statefulset.go",
	from: "c.ReleasedBy == ordinal.Pod.UID", to: "false",
	caughtBy: "TestNoClaimIsDeletedWithAProofMissing",
}, {
	name: "deletes a claim that is new since the check", file: "internal/domain/scaledown/statefulset.go",
	from: "!slices.Contains(claims, c.UID)", to: "false",
	caughtBy: "TestNoClaimIsDeletedWithAProofMissing",
}, {
	name: "deletes a claim before its snapshot is ready", file: "internal/domain/scaledown/statefulset.go",
	from: "case !snapshot.Ready:", to: "case false:",
	caughtBy: "TestNoClaimIsDeletedWithAProofMissing",
}, {
	name: "deletes a claim without asking for the proof", file: "activities/internal/scaledown/statefulsets.go",
	from: "scaledown.Deletable(set.StatefulSet, request)", to: "[]core.Evidence{}, error(nil)",
	caughtBy: "TestAClaimWhoseCheckFailedIsKept",
}, {
	name: "deletes a claim that has changed", file: "activities/internal/kube/locks.go",
	from: ", ResourceVersion: &read.ResourceVersion", to: "",
	caughtBy: "TestAClaimIsDeletedAsItWasReadUnderAPinnedLock",
}, {
	name: "deletes a claim under a lock that can be taken away", file: "activities/internal/kube/locks.go",
	from: "!ordinal.Lock().Pinned", to: "false",
	caughtBy: "TestAClaimIsDeletedAsItWasReadUnderAPinnedLock",
}, {
	name: "releases a lock and leaves a late delete able to succeed", file: "activities/internal/kube/locks.go",
	from: "range lockMarkOf(pod).Claims", to: "range []string{}",
	caughtBy: "TestAReleaseChangesTheClaimAndThenDeletesOnlyItsOwnPod",
}, {
	name: "searches no ECS cluster unless the settings name it", file: "activities/internal/drain/ecssearch.go",
	from: "region, allowed, instanceIDs", to: "region, named, instanceIDs",
	caughtBy: "TestTerminateNeedsEveryProof",
}, {
	name: "takes a search of some ECS clusters for one of all", file: "internal/domain/drain/ecs.go",
	from: `case search.Skipped == "":`, to: "case true:",
	caughtBy: "TestAnInstanceIsProvenOutsideECSOnlyByASearchOfEveryCluster",
}, {
	name: "evicts a pod that nothing would replace", file: "internal/domain/drain/pods.go",
	from: `case pod.Controller.Kind == "" && `, to: "case false && ",
	caughtBy: "TestWorkThatCannotMoveIsEvictedOnlyWithConsentOrForADeadline",
}, {
	name: "evicts the pod of a Job that has not finished", file: "internal/domain/drain/pods.go",
	from: `case pod.Controller.Kind == "Job" && `, to: "case false && ",
	caughtBy: "TestWorkThatCannotMoveIsEvictedOnlyWithConsentOrForADeadline",
}, {
	name: "evicts a pod that is not safe to evict", file: "internal/domain/drain/pods.go",
	from: `case pod.SafeToEvict == "false":`, to: "case false:",
	caughtBy: "TestWorkThatCannotMoveIsEvictedOnlyWithConsentOrForADeadline",
}, {
	name: "gives up on a pod that a live kubelet may yet end", file: "internal/domain/drain/pods.go",
	from: "!c.Cluster.Node.Ready && ", to: "",
	caughtBy: "TestATerminatingPodIsGivenUpOnlyIfItCanNeverFinish",
}, {
	name: "terminates a node with local volumes", file: "internal/domain/drain/kubernetes.go",
	from: "case !due.Terminate() && !held:", to: "case true:",
	caughtBy: "TestLocalVolumesAreDestroyedOnlyWithConsentOrByAWS",
}, {
	name: "leaves local volumes out of the final proof", file: "internal/domain/drain/kubernetes.go",
	from: "AllOf(c.localData(), c.detached(pods))", to: "c.detached(pods)",
	caughtBy: "TestTerminateNeedsEveryProof",
}, {
	name: "terminates a stopped instance without its commands", file: "internal/domain/drain/commands.go",
	from: "case !forced && !in.State.Gone() && in.Causes.Terminate():", to: "case false:",
	caughtBy: "TestAStoppedInstanceIsNotTerminatedWithoutItsCommands",
}, {
	name: "terminates for a halted request once another cause comes", file: "internal/domain/drain/cause.go",
	from: "c.Admitted && c.Halt == nil && ", to: "c.Admitted && ",
	caughtBy: "TestAHaltedRequestAsksForNothingUntilAPersonAnswers",
}, {
	name: "cancels a fleet with its stopped instances", file: "activities/internal/fleet/fleets.go",
	from: "if described.StopsInstances {", to: "if false {",
	caughtBy: "TestRetiringNeedsEverySpotInstanceToBeRunning",
}, {
	name: "completes a hook that could wait for a local volume", file: "internal/domain/drain/kubernetes.go",
	from: "held := hooks.Any(Cause.HookWaits) &&", to: "held := false &&",
	caughtBy: "TestLocalVolumesAreDestroyedOnlyWithConsentOrByAWS",
}, {
	name: "takes a task that never exited for moved", file: "internal/domain/drain/ecs.go",
	from: "task.NeverExited && duringDrain", to: "false && duringDrain",
	caughtBy: "TestATaskIsLostIfItsHostDiedFirst",
}}
