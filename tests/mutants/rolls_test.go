package mutants

// rolls takes out what keeps a roll from costing capacity, and from leaving a group changed.
var rolls = []mutant{{
	name: "terminates an instance whose successor does not serve", file: "internal/domain/drain/exit.go",
	from: `if fault != "" {`, to: "if false {",
	caughtBy: "TestAGroupTerminatesOnlyAnInstanceThatItCanDoWithout",
}, {
	name: "shrinks a group that somebody else has grown", file: "internal/domain/drain/exit.go",
	from: " || group.Desired > exit.Ceiling", to: "",
	caughtBy: "TestAGroupTerminatesOnlyAnInstanceThatItCanDoWithout",
}, {
	name: "shrinks a group twice for one instance", file: "activities/internal/drain/exit.go",
	from: "case drain.Exited(in, group):", to: "case false:",
	caughtBy: "TestATerminationThatGotNoAnswerIsNotRepeated",
}, {
	name: "lowers the maximum below the desired capacity", file: "internal/domain/roll/surge.go",
	from: "if group.Desired > tag.Max {", to: "if false {",
	caughtBy: "TestTheMaximumIsLoweredOnlyIfNothingWouldBeTerminated",
}, {
	name: "lowers the capacity of a group that has filled it", file: "internal/domain/roll/cancel.go",
	from: "case group.Launched() > request.To, ", to: "case ",
	caughtBy: "TestTheCapacityIsLoweredOnlyIfNothingWouldBeTerminated",
}, {
	name: "lowers the capacity of a group that may fill it at any moment", file: "internal/domain/roll/cancel.go",
	from: ", !launchesNothing(group):", to: ":",
	caughtBy: "TestTheCapacityIsLoweredOnlyIfNothingWouldBeTerminated",
}, {
	name: "lowers the capacity before the last launch must show", file: "internal/domain/roll/cancel.go",
	from: `p.confirm(surge.WrittenAt, "Launch is suspended`, to: `p.confirm(known.RestoredAt, "Launch is suspended`,
	caughtBy: "TestALaunchIsCancelledOnlyOnceAnyThatSucceededMustShow",
}, {
	name: "resumes the launches while a call may still lower the capacity", file: "internal/domain/roll/record.go",
	from: "now.Add(surge.Window), true", to: "now, true",
	caughtBy: "TestLaunchesResumeOnlyOnceALateCancelMustHaveLanded",
}, {
	name: "writes over an autoscaler's capacity", file: "activities/internal/roll/groups.go",
	from: `case group.Name == "" || group.Desired != request.From:`, to: "case false:",
	caughtBy: "TestARaiseNeverLowersWhatSomebodyElseHasSet",
}, {
	name: "patches an instance that is not drained", file: "activities/internal/roll/patch.go",
	from: "held.State != core.Met {", to: "false {",
	caughtBy: "TestOnlyAnInstanceThatIsHeldEmptyIsPatched",
}, {
	name: "takes a stale read for somebody else's change", file: "internal/domain/roll/surge.go",
	from: "(terminating || !p.Clock.Shows(surge.ChangedAt))", to: "terminating",
	caughtBy: "TestAReadThatMayBeStaleLaunchesNothing",
}, {
	name: "takes a group's sizes from a read that may be stale", file: "internal/domain/roll/surge.go",
	from: `p.confirm(p.Applied, "%s will be changed`, to: `p.confirm(known.RestoredAt, "%s will be changed`,
	caughtBy: "TestAGroupIsTaggedOnlyOnceEveryReadShowsHowItWasLeft",
}, {
	name: "takes over a group while the earlier roll's last call may still land", file: "internal/domain/roll/surge.go",
	from: "landed := p.Applied.Add(p.Clock.Lag)", to: "landed := p.Applied",
	caughtBy: "TestAnEarlierRollIsTakenOverOnlyOnceItsLastCallMustShow",
}, {
	name: "takes an earlier roll's unfinished raise for the owner's maximum", file: "internal/domain/roll/surge.go",
	from: "if tag.Explains(group.Max) {", to: "if false {",
	caughtBy: "TestAMaximumThatAnEarlierRollCanHaveSetIsNotTheOwners",
}, {
	name: "drains while the rest of the group is short", file: "internal/domain/roll/drains.go",
	from: "p.awaitWindow, p.awaitOthers, ", to: "p.awaitWindow, ",
	caughtBy: "TestAnInstanceIsDrainedOnlyWhileAllOthersServe",
}, {
	name: "passes a canary that keeps dying", file: "internal/domain/roll/canary.go",
	from: "if canary.Losses < mostSetbacks {", to: "if true {",
	caughtBy: "TestACanaryThatHasGoneHasProvedNothing",
}, {
	name: "takes an instance that is not listed for up to date", file: "internal/domain/roll/batch.go",
	from: "firstOf(p.confirmSizes, p.awaitListing)", to: "p.confirmSizes()",
	caughtBy: "TestAnInstanceThatEC2DoesNotListIsNotTakenForUpToDate",
}, {
	name: "drains while a check fails", file: "internal/domain/roll/drains.go",
	from: "p.awaitOthers, p.awaitChecks)", to: "p.awaitOthers)",
	caughtBy: "TestNoInstanceIsDrainedWhileACheckFailsWithItsReplacement",
}, {
	name: "ends a rollback while a check fails", file: "internal/domain/roll/batch.go",
	from: " && (!p.Batch.Rolled || p.suspectsRemain())", to: "",
	caughtBy: "TestARollbackIsExemptFromChecksOnlyWhileASuspectRemains",
}, {
	name: "lets zone rebalancing pick an instance", file: "internal/domain/roll/surge.go",
	from: "case len(group.Zones) > 1:", to: "case false:",
	caughtBy: "TestASurgeOfSeveralUnbalancesNoZone",
}, {
	name: "believes in a reboot that does not show", file: "internal/domain/roll/inplace.go",
	from: "case boots == nil || boots[1] == boots[2]:", to: "case boots == nil:",
	caughtBy: "TestARebootThatDoesNotShowIsNoReboot",
}, {
	name: "makes a change that was chosen before a reset", file: "internal/domain/roll/activities.go",
	from: "if c.Run != run {", to: "if false {",
	caughtBy: "TestAResetRollDoesNotRepeatAChangeThatItChoseBefore",
}}
