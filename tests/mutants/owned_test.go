package mutants

// owned takes out the checks that keep it to what is its own.
var owned = []mutant{{
	name: "changes another owner's fleet", file: "internal/decide/ownership.go",
	from: "fleet.Tags[model.TagOwner] == owner && ", to: "",
	caughtBy: inDecide("TestPermittedNeedsEveryProof"),
}, {
	name: "changes a fleet of another name", file: "internal/decide/ownership.go",
	from: " && fleet.Tags[model.TagName] == name", to: "",
	caughtBy: inDecide("TestPermittedNeedsEveryProof"),
}, {
	name: "drains another fleet's instance", file: "internal/decide/admission.go",
	from: "host.Instance.FleetID != cause.Fleet.ID", to: "false",
	caughtBy: inDecide("TestPermittedNeedsEveryProof"),
}, {
	name: "acts on a notice for another owner's instance", file: "internal/decide/admission.go",
	from: " && host.Fleet.Tags[model.TagOwner] == settings.Owner", to: "",
	caughtBy: inDecide("TestANoticeIsActedOnOnlyForAnInstanceOfOurs"),
}, {
	name: "acts on a notice for an instance tagged as not managed", file: "internal/decide/admission.go",
	from: ` && !strings.EqualFold(value, "false")`, to: "",
	caughtBy: inDecide("TestANoticeIsActedOnOnlyForAnInstanceOfOurs"),
}, {
	name: "finds another owner's fleet adoptable", file: "internal/decide/ownership.go",
	from: `theirOwner != "" && theirOwner != owner, `, to: "",
	caughtBy: inDecide("TestOnlyAFleetThatNobodyElseManagesIsAdoptable"),
}, {
	name: "finds a fleet of another name adoptable", file: "internal/decide/ownership.go",
	from: `, theirName != "" && theirName != ref.Name`, to: "",
	caughtBy: inDecide("TestOnlyAFleetThatNobodyElseManagesIsAdoptable"),
}, {
	name: "adopts by an earlier read", file: "activities/adoption.go",
	from: "\t\t\terr = decide.Adoptable(adopt.FleetRef, fleet, f.settings.Owner).Err()\n\t\t}\n\t\tswitch", to: "\t\t}\n\t\tswitch",
	caughtBy: inActivities("TestAdoptingNeedsAFleetThatIsNobodyElses"),
}, {
	name: "resizes without asking whose fleet it is", file: "activities/fleets.go",
	from: "f.owned(ctx, resize.FleetRef)\n\tif err != nil", to: "f.owned(ctx, resize.FleetRef)\n\tif fleet == nil",
	caughtBy: inActivities("TestResizingNeedsAnActiveFleetOfOurs"),
}, {
	name: "cancels without asking whose fleet it is", file: "activities/fleets.go",
	from: "f.owned(ctx, cancel.FleetRef)\n\tif err != nil", to: "f.owned(ctx, cancel.FleetRef)\n\tif _ = err; false",
	caughtBy: inActivities("TestRetiringNeedsAReadySuccessor"),
}, {
	name: "terminates without asking whether it may", file: "activities/emptiness.go",
	from: "decide.AllOf(permitted, granted, empty)", to: "decide.AllOf([]model.StageResult{permitted, granted, empty}[1:]...)",
	caughtBy: inActivities("TestTerminateNeedsEveryProof"),
}, {
	name: "sends drain commands without asking whether it may", file: "activities/commands.go",
	from: "result = permits[i]; !result.Passed()", to: "result = permits[i]; false",
	caughtBy: inActivities("TestEachStageThatStopsWorkAsksAgainWhetherItMay"),
}, {
	name: "drains an ECS host without asking whether it may", file: "activities/tasks.go",
	from: "return results[i].Passed() })", to: "return true })",
	caughtBy: inActivities("TestEachStageThatStopsWorkAsksAgainWhetherItMay"),
}, {
	name: "deletes another owner's templates", file: "activities/fleets.go",
	from: "template.Tags[model.TagOwner] != f.settings.Owner || ", to: "",
	caughtBy: inActivities("TestTemplatesGoOnlyAfterTheirFleetAndByTheirOwner"),
}, {
	name: "deletes a claim that another set names", file: "internal/decide/statefulset.go",
	from: `if claim.Rival != "" {`, to: "if false {",
	caughtBy: inDecide("TestNoClaimIsDeletedWithAProofMissing"),
}, {
	name: "forces a task that was not ordered", file: "internal/decide/ladder.go",
	from: "!slices.Contains(order.Tasks, t.ARN) || ", to: "",
	caughtBy: inDecide("TestNoTaskIsForcedWithAProofMissing"),
}, {
	name: "evicts a new pod of the same name", file: "activities/internal/kube/evictions.go",
	from: "Preconditions: &metav1.Preconditions{UID: &uid}", to: "",
	caughtBy: inKube("TestOnlyThePodThatWasSeenLeavesAndOnlyAClosedNode"),
}, {
	name: "deletes a new pod in its lock's place", file: "activities/internal/kube/locks.go",
	from: "Preconditions: &metav1.Preconditions{UID: &pod.UID}", to: "",
	caughtBy: inActivities("TestAReleaseChangesTheClaimAndThenDeletesOnlyItsOwnPod"),
}}
