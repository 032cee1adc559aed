package mutants

// bounded takes out the checks that hold drains to their budget.
var bounded = []mutant{{
	name: "takes any slot in the budget for its own", file: "internal/domain/drain/budget.go",
	from: "slices.Contains(budget.Holders, in.ID)", to: "len(budget.Holders) > 0",
	caughtBy: "TestOnlyAnInstancesOwnSlotPutsItWithinBudget",
}, {
	name: "terminates without asking the budget", file: "activities/internal/drain/finish.go",
	from: "if in.Causes.Forced(time.Now()) {", to: "if true {",
	caughtBy: "TestTerminateNeedsEveryProof",
}, {
	name: "grants more slots than there are", file: "internal/domain/drain/budget.go",
	from: "b.Limit-len(b.Holders)", to: "b.Limit",
	caughtBy: "TestABudgetGrantsItsFreeSlotsInTheOrderAsked",
}, {
	name: "forgets who held a slot before a restart", file: "workflows/internal/drain/budget.go",
	from: "return holders, nil", to: "return holders[:0], nil",
	caughtBy: "TestAGrantEndsOnEvidenceAndNeverByTime",
}, {
	name: "drains a node without a slot in its cluster's budget", file: "internal/domain/drain/budget.go",
	from: "if in.Served.Node {", to: "if false {",
	caughtBy: "TestAnInstanceCountsAgainstItsPoolAndItsClusters",
}, {
	name: "drains an ECS host without a slot in its cluster's budget", file: "internal/domain/drain/budget.go",
	from: `if in.Served.ECSCluster != "" {`, to: "if false {",
	caughtBy: "TestAnInstanceCountsAgainstItsPoolAndItsClusters",
}, {
	name: "terminates without asking its cluster's budget", file: "activities/internal/drain/finish.go",
	from: "range in.Budgets()", to: "range in.Budgets()[:1]",
	caughtBy: "TestTerminateNeedsEveryProof",
}, {
	name: "stops work without looking whether the instance has joined a cluster", file: "activities/internal/drain/permit.go",
	from: "results[i].Passed() && !found.Passed()", to: "false",
	caughtBy: "TestNoWorkIsStoppedInAClusterThatTheDrainDoesNotKnowOf",
}, {
	name: "takes a failed search to show that an instance is in no cluster", file: "internal/domain/drain/permit.go",
	from: "if !located.Passed() {", to: "if false {",
	caughtBy: "TestNoWorkIsStoppedInAClusterThatTheDrainDoesNotKnowOf",
}, {
	name: "gives up the slot of a drain that has begun", file: "internal/domain/drain/deadlock.go",
	from: "if in.Touched() {", to: "if false {",
	caughtBy: "TestOnlyADrainThatHasNotBegunGivesWay",
}, {
	name: "begins a voluntary drain without waiting for a slot", file: "internal/domain/drain/reconcile.go",
	from: "if d.needsSlot(due) {", to: "if false {",
	caughtBy: "TestOnlyAForcedDrainBeginsWithoutItsSlots",
}, {
	name: "frees a slot before anything has recovered", file: "internal/domain/drain/reconcile.go",
	from: "if d.owesRecovery() {", to: "if false {",
	caughtBy: "TestAVoluntaryDrainKeepsItsSlotsUntilItHasRecovered",
}, {
	name: "counts a replacement that does not serve", file: "internal/domain/drain/recovery.go",
	from: `case fault == "", `, to: "case true, ",
	caughtBy: "TestAPoolHasRecoveredOnceItServesAtItsDesiredSize",
}, {
	name: "does without a member that its group will replace", file: "internal/domain/drain/recovery.go",
	from: "case exit.Shrink && ", to: "case ",
	caughtBy: "TestAPoolNeedsNoSpareThatWaitsToLeave",
}, {
	name: "does without more members than its group has to spare", file: "internal/domain/drain/recovery.go",
	from: "pool.Desired-spares > float64(exit.Size)", to: "true",
	caughtBy: "TestAPoolNeedsNoSpareThatWaitsToLeave",
}, {
	name: "takes a workload that is short of pods for recovered", file: "internal/domain/drain/recovery.go",
	from: "now.Ready < needed", to: "false",
	caughtBy: "TestAWorkloadHasRecoveredWithAsManyReadyAsBeforeOrAsWanted",
}, {
	name: "frees the slot of an instance whose commands nothing undid", file: "internal/domain/drain/recovery.go",
	from: "case served.CommandsRan && ", to: "case false && ",
	caughtBy: "TestAnInstanceThatWasPutBackMustBeSeenToServe",
}}
