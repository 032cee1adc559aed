package mutants

// owned takes out the checks that keep it to what is its own.
var owned = []mutant{{
	name: "changes another owner's fleet", file: "internal/observed/fleet.go",
	from: "fleet.Tags[TagOwner] == owner && ", to: "",
	caughtBy: "TestPermittedNeedsEveryProof",
}, {
	name: "changes a fleet of another name", file: "internal/observed/fleet.go",
	from: " && fleet.Tags[TagName] == name", to: "",
	caughtBy: "TestPermittedNeedsEveryProof",
}, {
	name: "drains another fleet's instance", file: "internal/domain/drain/permit.go",
	from: "seen.Instance.FleetID != cause.Fleet.ID", to: "false",
	caughtBy: "TestPermittedNeedsEveryProof",
}, {
	name: "acts on a notice for another owner's instance", file: "internal/domain/drain/admission.go",
	from: " && seen.Fleet.Tags[observed.TagOwner] == settings.Owner", to: "",
	caughtBy: "TestANoticeIsActedOnOnlyForAnInstanceOfOurs",
}, {
	name: "acts on a notice for an instance tagged as not managed", file: "internal/domain/drain/admission.go",
	from: ` && !strings.EqualFold(value, "false")`, to: "",
	caughtBy: "TestANoticeIsActedOnOnlyForAnInstanceOfOurs",
}, {
	name: "finds another owner's fleet adoptable", file: "internal/domain/fleet/ownership.go",
	from: `theirOwner != "" && theirOwner != owner, `, to: "",
	caughtBy: "TestOnlyAFleetThatNobodyElseManagesIsAdoptable",
}, {
	name: "finds a fleet of another name adoptable", file: "internal/domain/fleet/ownership.go",
	from: `, theirName != "" && theirName != ref.Name`, to: "",
	caughtBy: "TestOnlyAFleetThatNobodyElseManagesIsAdoptable",
}, {
	name: "adopts by an earlier read", file: "activities/internal/fleet/adoption.go",
	from: "\t\t\terr = fleet.Adoptable(adopt.FleetRef, described, a.Settings.Owner).Err()\n\t\t}\n\t\tswitch", to: "\t\t}\n\t\tswitch",
	caughtBy: "TestAdoptingNeedsAFleetThatIsNobodyElses",
}, {
	name: "resizes without asking whose fleet it is", file: "activities/internal/fleet/fleets.go",
	from:     "described, owned, err := a.owned(ctx, resize.FleetRef)\n\tif err != nil",
	to:       "var owned core.Evidence\n\tdescribed, err := a.Account.Region(resize.Region).NamedFleet(ctx, resize.Name, resize.ID)\n\tif described == nil",
	caughtBy: "TestResizingNeedsAnActiveFleetOfOurs",
}, {
	name: "cancels without asking whose fleet it is", file: "activities/internal/fleet/fleets.go",
	from:     "described, owned, err := a.owned(ctx, cancel.FleetRef)\n\tif err != nil",
	to:       "var owned core.Evidence\n\tdescribed, err := a.Account.Region(cancel.Region).NamedFleet(ctx, cancel.Name, cancel.ID)\n\tif described == nil",
	caughtBy: "TestRetiringNeedsAReadySuccessor",
}, {
	name: "terminates without asking whether it may", file: "activities/internal/drain/finish.go",
	from: "drain.AllOf(permitted, unpaused[i], granted, proof.empty[i])", to: "drain.AllOf([]drain.Result{permitted, unpaused[i], granted, proof.empty[i]}[1:]...)",
	caughtBy: "TestTerminateNeedsEveryProof",
}, {
	name: "sends drain commands without asking whether it may", file: "activities/internal/drain/source.go",
	from: "return results[i].Passed() })", to: "return results[i].Passed() || wait.For.Source == drain.Commands })",
	caughtBy: "TestEachStageThatStopsWorkAsksAgainWhetherItMay",
}, {
	name: "drains an ECS host without asking whether it may", file: "activities/internal/drain/source.go",
	from: "return results[i].Passed() })", to: "return results[i].Passed() || wait.For.Source == drain.ECS })",
	caughtBy: "TestEachStageThatStopsWorkAsksAgainWhetherItMay",
}, {
	name: "deletes another owner's templates", file: "activities/internal/fleet/fleets.go",
	from: "template.Tags[observed.TagOwner] != a.Settings.Owner || ", to: "",
	caughtBy: "TestTemplatesGoOnlyAfterTheirFleetAndByTheirOwner",
}, {
	name: "deletes a claim that another set names", file: "internal/domain/scaledown/statefulset.go",
	from: `if claim.Rival != "" {`, to: "if false {",
	caughtBy: "TestNoClaimIsDeletedWithAProofMissing",
}, {
	name: "forces a task that was not ordered", file: "internal/domain/deploy/escalation.go",
	from: "!slices.Contains(request.Tasks, t.ARN) || ", to: "",
	caughtBy: "TestNoTaskIsForcedWithAProofMissing",
}, {
	name: "evicts a new pod of the same name", file: "activities/internal/kube/evictions.go",
	from: "Preconditions: &metav1.Preconditions{UID: &uid}", to: "",
	caughtBy: "TestOnlyThePodThatWasSeenLeavesAndOnlyAClosedNode",
}, {
	name: "deletes a new pod in its lock's place", file: "activities/internal/kube/locks.go",
	from: "Preconditions: &metav1.Preconditions{UID: &pod.UID}", to: "",
	caughtBy: "TestAReleaseChangesTheClaimAndThenDeletesOnlyItsOwnPod",
}, {
	name: "calls AWS in another account", file: "activities/activities.go",
	from: "Guard:     accountOnRecord.Check,", to: "",
	caughtBy: "TestNoCallReachesAnotherAccount",
}, {
	name: "calls another Kubernetes cluster", file: "activities/activities.go",
	from: "Guard:         onRecord.Check,", to: "",
	caughtBy: "TestNoCallReachesAnotherCluster",
}, {
	name: "takes any account or cluster for the one on record", file: "activities/internal/world/world.go",
	from: "recorded[reached] != reached", to: "false",
	caughtBy: "TestNoCallReachesAnotherAccount",
}, {
	name: "acts on a notice for another cluster's instance", file: "internal/domain/drain/admission.go",
	from: `case tag != "" && !cluster.disowns(names):`, to: `case tag != "":`,
	caughtBy: "TestANoticeForAnotherClustersInstanceIsIgnored",
}, {
	name: "completes another tool's hook", file: "internal/domain/drain/hooks.go",
	from: "(notifiesUs || named)", to: "(notifiesUs || named || true)",
	caughtBy: "TestTheSweeperTakesNoOtherToolsHook",
}, {
	name: "deregisters the address of a pod or a task", file: "internal/domain/drain/loadbalancers.go",
	from: "= !own && hostsWork", to: "= false && hostsWork",
	caughtBy: "TestOnlyAnInstancesOwnTargetsAreDeregistered",
}, {
	name: "changes a fleet that another installation has adopted", file: "activities/internal/fleet/fleets.go",
	from: "a.stillHeld(ctx, ref.FleetName, *described)", to: "nil",
	caughtBy: "TestRetiringNeedsASuccessorThatServesWhereTheFleetDoes",
}}
