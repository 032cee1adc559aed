package mutants

// once takes out the checks that nothing is launched, deployed or migrated twice.
var once = []mutant{{
	name: "launches beside a live fleet of its name", file: "internal/decide/ownership.go",
	from: "if len(live) == 0 {", to: "if true {",
	caughtBy: inDecide("TestNoFleetIsLaunchedBesideALiveOneOfItsName"),
}, {
	name: "launches without looking for such a fleet", file: "activities/fleets.go",
	from: "err := alone.Err(); err != nil", to: "err := alone.Err(); false",
	caughtBy: inActivities("TestLaunchingNeedsNoStranger"),
}, {
	name: "launches just after its history was lost", file: "activities/fleets.go",
	from: "case amnesic:", to: "case amnesic && false:",
	caughtBy: inActivities("TestLaunchingNeedsNoStranger"),
}, {
	name: "launches again what is listed already", file: "activities/fleets.go",
	from: "slices.IndexFunc(fleets, member.Is); i >= 0", to: "slices.IndexFunc(fleets, member.Is); false",
	caughtBy: inActivities("TestARepeatedLaunchMakesNoSecondFleet"),
}, {
	name: "requests a Spot Fleet without its token", file: "activities/internal/cloud/spotfleet.go",
	from: "= &launch.Token, ", to: "= nil, ",
	caughtBy: inActivities("TestARepeatedLaunchMakesNoSecondFleet"),
}, {
	name: "creates an EC2 Fleet without its token", file: "activities/internal/cloud/ec2fleet.go",
	from: "= &launch.Token, ", to: "= nil, ",
	caughtBy: inActivities("TestARepeatedLaunchMakesNoSecondFleet"),
}, {
	name: "deploys over a deployment that it has not seen", file: "activities/services.go",
	from: "service.Primary().ID != order.From", to: `service.Name == ""`,
	caughtBy: inActivities("TestADeploymentFollowsOnlyTheOneThatWasSeen"),
}, {
	name: "sends a migration without its claim", file: "activities/migrations.go",
	from: "case !won:", to: "case !won && false:",
	caughtBy: inActivities("TestAMigrationIsSentOnlyByTheAttemptThatMadeItsClaim"),
}, {
	name: "takes another attempt's claim for its own", file: "activities/migrations.go",
	from: "won = marker == claim.Marker", to: `won = marker != ""`,
	caughtBy: inActivities("TestAMigrationIsSentOnlyByTheAttemptThatMadeItsClaim"),
}, {
	name: "takes an empty reply for a claim", file: "activities/internal/cloud/ledger.go",
	from: "err == nil && reply.Version == 0", to: "err == nil && reply == nil",
	caughtBy: inActivities("TestAMigrationIsSentOnlyByTheAttemptThatMadeItsClaim"),
}, {
	name: "takes a lost reply for a migration that was not sent", file: "activities/migrations.go",
	from: "case err != nil && !judge(err).Unsure():", to: "case err != nil:",
	caughtBy: inActivities("TestAMigrationIsUnsentOnlyIfSSMSaidNo"),
}, {
	name: "overwrites the ledger", file: "activities/internal/cloud/ledger.go",
	from: "Overwrite: aws.Bool(false)", to: "Overwrite: aws.Bool(true)",
	caughtBy: inActivities("TestTheFirstOutcomeStands"),
}, {
	name: "believes a ledger that has lost entries", file: "activities/migrations.go",
	from: "written < question.Written", to: "written < 0",
	caughtBy: inActivities("TestALedgerThatLacksWhatWasWrittenIsNotBelieved"),
}, {
	name: "overlooks a run that is under way", file: "internal/decide/migration.go",
	from: "survey.Open = &entry", to: "",
	caughtBy: inDecide("TestWhatALedgerHoldsAgainstAnotherRun"),
}, {
	name: "overlooks a run that succeeded", file: "internal/decide/migration.go",
	from: "survey.Applied = &entry", to: "",
	caughtBy: inDecide("TestWhatALedgerHoldsAgainstAnotherRun"),
}, {
	name: "runs a failed migration again unasked", file: "internal/decide/migration.go",
	from: "failed.Number <= retried", to: "true",
	caughtBy: inDecide("TestWhatALedgerHoldsAgainstAnotherRun"),
}, {
	name: "records an outcome that SSM did not see", file: "internal/decide/migration.go",
	from: "return nil, Unknown(open, model.Verdict{Message: outcome.Detail})", to: "",
	caughtBy: inDecide("TestAnOutcomeIsRecordedOnlyIfSSMSawTheEnd"),
}}
