package mutants

// proven takes out the checks that nothing is destroyed without its proofs.
var proven = []mutant{{
	name: "terminates a protected instance", file: "internal/decide/admission.go",
	from: "case host.Instance.Protected():", to: "case false:",
	caughtBy: inDecide("TestPermittedNeedsEveryProof"),
}, {
	name: "drains an instance that is needed again", file: "internal/decide/admission.go",
	from: "cause.Spare > 0 && !s.Begun()", to: "false",
	caughtBy: inDecide("TestADrainDoesNotBeginOnceItsFleetNeedsTheInstance"),
}, {
	name: "terminates a do-not-disrupt node", file: "internal/decide/admission.go",
	from: "node != nil && node.DoNotDisrupt", to: "false",
	caughtBy: inDecide("TestANodeThatIsAnnotatedIsProtected"),
}, {
	name: "terminates an instance that is not empty", file: "activities/emptiness.go",
	from: "decide.AllOf(permitted, granted, empty)", to: "decide.AllOf([]model.StageResult{permitted, granted, empty}[:2]...)",
	caughtBy: inActivities("TestTerminateNeedsEveryProof"),
}, {
	name: "takes its workflow's word that an instance is stopped", file: "activities/emptiness.go",
	from: "batch.Subjects[i].Life = host.Life()", to: "_, _ = i, host",
	caughtBy: inActivities("TestTerminateNeedsEveryProof"),
}, {
	name: "takes a failed read for a proof", file: "activities/emptiness.go",
	from: "\t\tcase err != nil:\n\t\t\tverdict := judge(err)", to: "\t\tcase err != nil:\n\t\t\tverdict := model.Metf(\"\")",
	caughtBy: inActivities("TestTerminateNeedsEveryProof"),
}, {
	name: "trusts ECS's listings while they lag", file: "internal/decide/tasks.go",
	from: "(s.Vacated.IsZero() || !clock.shows(vacated))", to: "s.Vacated.IsZero()",
	caughtBy: inActivities("TestTerminateNeedsEveryProof"),
}, {
	name: "takes targets that were just registered for gone", file: "internal/decide/targets.go",
	from: "!clock.shows(s.Rejoined)", to: "false",
	caughtBy: inActivities("TestTerminateNeedsEveryProof"),
}, {
	name: "takes a mistyped target group for empty", file: "activities/targets.go",
	from: "len(absent) > 0 &&", to: "len(absent) < 0 &&",
	caughtBy: inActivities("TestTerminateNeedsEveryProof"),
}, {
	name: "terminates without reading demand", file: "activities/emptiness.go",
	from: "in.notBusy(ctx, in.batch, s, in.since, time.Time{})", to: "passed(), nil",
	caughtBy: inActivities("TestTerminateNeedsItsOwnWordThatTheInstanceIsIdle"),
}, {
	name: "completes the hook of an instance that is not empty", file: "activities/hooks.go",
	from: "if !result.Passed() {", to: "if false {",
	caughtBy: inActivities("TestCompletingAHookNeedsAnEmptyInstance"),
}, {
	name: "lets EC2 pick who goes when a Spot Fleet shrinks", file: "activities/internal/cloud/spotfleet.go",
	from: "count(target.Total()), ExcessCapacityTerminationPolicy: types.ExcessCapacityTerminationPolicyNoTermination,", to: "count(target.Total()),",
	caughtBy: inActivities("TestNoInstanceGoesWithItsFleetsTargetOrItsFleet"),
}, {
	name: "lets EC2 pick who goes when an EC2 Fleet shrinks", file: "activities/internal/cloud/ec2fleet.go",
	from: "ExcessCapacityTerminationPolicy: types.FleetExcessCapacityTerminationPolicyNoTermination,", to: "",
	caughtBy: inActivities("TestNoInstanceGoesWithItsFleetsTargetOrItsFleet"),
}, {
	name: "cancels a Spot Fleet with its instances", file: "activities/internal/cloud/spotfleet.go",
	from: "TerminateInstances: aws.Bool(false)", to: "TerminateInstances: aws.Bool(true)",
	caughtBy: inActivities("TestNoInstanceGoesWithItsFleetsTargetOrItsFleet"),
}, {
	name: "cancels an EC2 Fleet with its instances", file: "activities/internal/cloud/ec2fleet.go",
	from: "TerminateInstances: aws.Bool(false)", to: "TerminateInstances: aws.Bool(true)",
	caughtBy: inActivities("TestNoInstanceGoesWithItsFleetsTargetOrItsFleet"),
}, {
	name: "rules out a second run of the commands too soon", file: "internal/decide/commands.go",
	from: "!clock.shows(landed)", to: "false",
	caughtBy: inDecide("TestASecondRunOfCommandsIsRuledOutOnlyByAFullListingTwoWindowsOn"),
}, {
	name: "takes a command that failed for a drain", file: "internal/decide/commands.go",
	from: "case invocation.Succeeded():", to: `case invocation.Status == "Success":`,
	caughtBy: inDecide("TestOnlyASuccessThatExitedZeroIsDrained"),
}, {
	name: "takes a busy instance for idle", file: "internal/decide/demand.go",
	from: "return reading.Busy[instanceID]", to: "return false",
	caughtBy: inDecide("TestNotBusyNeedsAFreshWord"),
}, {
	name: "believes demand from before the drain", file: "internal/decide/demand.go",
	from: "reading.At.Before(from.Truncate(time.Second))", to: "false",
	caughtBy: inDecide("TestNotBusyNeedsAFreshWord"),
}, {
	name: "takes an open node for empty", file: "internal/decide/nodes.go",
	from: "case !node.Closed:\n\t\treturn reopened(node)", to: "",
	caughtBy: inDecide("TestANodeIsEmptyOnlyIfItIsClosedAndBare"),
}, {
	name: "takes a node with pods for empty", file: "internal/decide/nodes.go",
	from: "case len(others) > 0:", to: "case false:",
	caughtBy: inDecide("TestANodeIsEmptyOnlyIfItIsClosedAndBare"),
}, {
	name: "takes a node with volumes for empty", file: "internal/decide/nodes.go",
	from: "case len(node.Volumes) > 0:", to: "case false:",
	caughtBy: inDecide("TestANodeIsEmptyOnlyIfItIsClosedAndBare"),
}, {
	name: "takes a node that it cannot see for empty", file: "internal/decide/nodes.go",
	from: `case s.Place.NodeTag == "", s.Life.Gone():`, to: "case true:",
	caughtBy: inDecide("TestAnInstanceThatIsTaggedForAClusterMustBeFoundInIt"),
}, {
	name: "deletes a pod before its deadline", file: "internal/decide/nodes.go",
	from: `case late && held != "":`, to: `case held != "":`,
	caughtBy: inDecide("TestAPodIsDeletedOnlyWhenItsDeadlineLeavesNoChoice"),
}, {
	name: "evicts a do-not-disrupt pod", file: "internal/decide/nodes.go",
	from: `case shield == "" && (`, to: "case (",
	caughtBy: inDecide("TestAPodIsDeletedOnlyWhenItsDeadlineLeavesNoChoice"),
}, {
	name: "evicts from a node that was given back", file: "activities/internal/kube/evictions.go",
	from: "node == nil || !node.Closed", to: "node == nil",
	caughtBy: inKube("TestOnlyThePodThatWasSeenLeavesAndOnlyAClosedNode"),
}, {
	name: "takes a host with a listed task for empty", file: "internal/decide/tasks.go",
	from: "case len(tasks) > 0:", to: "case false:",
	caughtBy: inDecide("TestAHostIsEmptyOnlyIfItDrainsAndBothOfECSsAccountsAgree"),
}, {
	name: "takes a host with a counted task for empty", file: "internal/decide/tasks.go",
	from: "host.Running > 0 || host.Status", to: "host.Status",
	caughtBy: inDecide("TestAHostIsEmptyOnlyIfItDrainsAndBothOfECSsAccountsAgree"),
}, {
	name: "takes a target that is draining for gone", file: "internal/decide/targets.go",
	from: "len(listed) == 0 ||", to: "len(listed) == 0 || listed[0].Draining ||",
	caughtBy: inDecide("TestATargetThatIsDrainingIsStillATarget"),
}, {
	name: "forces a task that was not told to stop", file: "internal/decide/service.go",
	from: "task.Stopping() && known && ", to: "known && ",
	caughtBy: inDecide("TestNoTaskIsForcedWithAProofMissing"),
}, {
	name: "forces a task before its time", file: "internal/decide/service.go",
	from: "view.Deregistration+revision.StopTimeout", to: "revision.StopTimeout",
	caughtBy: inDecide("TestATaskIsStuckOnlyAfterAllItsTime"),
}, {
	name: "forces a protected task", file: "internal/decide/ladder.go",
	from: "|| isProtected ||", to: "|| isProtected && false ||",
	caughtBy: inDecide("TestNoTaskIsForcedWithAProofMissing"),
}, {
	name: "forces a task when every agent is silent", file: "internal/decide/ladder.go",
	from: "view.Blind || len(tasks) == 0", to: "len(tasks) == 0",
	caughtBy: inDecide("TestNoTaskIsForcedWithAProofMissing"),
}, {
	name: "uses a rung that is not allowed", file: "internal/decide/ladder.go",
	from: "!slices.Contains(allowed, r) || ", to: "",
	caughtBy: inDecide("TestAStuckTaskGetsJustTheAllowedRungsGentlestFirst"),
}, {
	name: "uses a rung without reading protection", file: "activities/services.go",
	from: "cluster.Protection(ctx, order.Tasks)", to: "map[string]bool{order.Tasks[0]: false}, error(nil)",
	caughtBy: inActivities("TestEachRungNeedsATaskThatIsSeenToBeStuck"),
}, {
	name: "strands a task that is not stuck", file: "internal/decide/service.go",
	from: " || !slices.Contains(stranded.Tasks, t.ARN)", to: "",
	caughtBy: inDecide("TestOnlyTheStuckTasksOfADrainingHostMayBeStranded"),
}, {
	name: "strands a protected task", file: "internal/decide/service.go",
	from: "return protected[t.ARN] })", to: "return false })",
	caughtBy: inDecide("TestStuckTasksAreAbandonedOnlyAboveTheirServicesMinimum"),
}, {
	name: "strands the tasks of a service that it cannot see", file: "internal/decide/service.go",
	from: `case view.Name == "":`, to: "case false:",
	caughtBy: inDecide("TestStuckTasksAreAbandonedOnlyAboveTheirServicesMinimum"),
}, {
	name: "strands the tasks of a service below its minimum", file: "internal/decide/service.go",
	from: "case ready < least:", to: "case false:",
	caughtBy: inDecide("TestStuckTasksAreAbandonedOnlyAboveTheirServicesMinimum"),
}, {
	name: "strands tasks without reading their service", file: "activities/tasks.go",
	from: "d.abandonable(ctx, s, left)", to: "passed(), nil",
	caughtBy: inActivities("TestAHostGoesWithStuckTasksOnlyIfTheirServiceIsSeenToDoWithout"),
}, {
	name: "deregisters a host that is not terminated", file: "activities/services.go",
	from: `state != "terminated" && state != model.StateUnknown`, to: "false",
	caughtBy: inActivities("TestDeregisteringNeedsAnInstanceThatIsSeenToBeTerminated"),
}, {
	name: "takes the templates of a live fleet for unused", file: "internal/decide/ownership.go",
	from: "i >= 0 && fleets[i].State.Dead()", to: "i >= 0",
	caughtBy: inDecide("TestTemplatesAreUnusedOnlyOnceTheirFleetIsSeenToHaveEnded"),
}, {
	name: "deletes templates without asking whether they are used", file: "activities/fleets.go",
	from: "decide.Unused(order.Former, fleets)", to: `model.Evidence{}, model.Metf("%v", fleets)`,
	caughtBy: inActivities("TestTemplatesGoOnlyAfterTheirFleetAndByTheirOwner"),
}, {
	name: "deletes a claim on the drain's own word", file: "internal/decide/statefulset.go",
	from: " && order.Ticket.Role == model.RoleVerify", to: "",
	caughtBy: inDecide("TestNoClaimIsDeletedWithAProofMissing"),
}, {
	name: "deletes a claim on another attempt's word", file: "internal/decide/statefulset.go",
	from: " || lock.Ticket != ticket", to: "",
	caughtBy: inDecide("TestNoClaimIsDeletedWithAProofMissing"),
}, {
	name: "deletes a claim that its lock has let go of", file: "internal/decide/statefulset.go",
	from: "c.ReleasedBy == ordinal.Pod.UID", to: "false",
	caughtBy: inDecide("TestNoClaimIsDeletedWithAProofMissing"),
}, {
	name: "deletes a claim that is new since the check", file: "internal/decide/statefulset.go",
	from: "!slices.Contains(claims, c.UID)", to: "false",
	caughtBy: inDecide("TestNoClaimIsDeletedWithAProofMissing"),
}, {
	name: "deletes a claim before its snapshot is ready", file: "internal/decide/statefulset.go",
	from: "case !snapshot.Ready:", to: "case false:",
	caughtBy: inDecide("TestNoClaimIsDeletedWithAProofMissing"),
}, {
	name: "deletes a claim without asking for the proof", file: "activities/statefulsets.go",
	from: "decide.Deletable(set.StatefulSet, order)", to: "[]model.Evidence{}, error(nil)",
	caughtBy: inActivities("TestAClaimWhoseCheckFailedIsKept"),
}, {
	name: "deletes a claim that has changed", file: "activities/internal/kube/locks.go",
	from: ", ResourceVersion: &read.ResourceVersion", to: "",
	caughtBy: inActivities("TestAClaimIsDeletedAsItWasReadUnderAPinnedLock"),
}, {
	name: "deletes a claim under a lock that can be taken away", file: "activities/internal/kube/locks.go",
	from: "!ordinal.Lock().Pinned", to: "false",
	caughtBy: inActivities("TestAClaimIsDeletedAsItWasReadUnderAPinnedLock"),
}, {
	name: "releases a lock and leaves a late delete able to succeed", file: "activities/internal/kube/locks.go",
	from: "range lockMarkOf(pod).Claims", to: "range []string{}",
	caughtBy: inActivities("TestAReleaseChangesTheClaimAndThenDeletesOnlyItsOwnPod"),
}}
