package mutants

// once takes out the checks that nothing is launched, deployed or migrated twice.
var once = []mutant{{
	name: "launches beside a live fleet of its name", file: "internal/domain/fleet/ownership.go",
	from: "if len(live) == 0 {", to: "if true {",
	caughtBy: "TestNoFleetIsLaunchedBesideALiveOneOfItsName",
}, {
	name: "launches without looking for such a fleet", file: "activities/internal/fleet/fleets.go",
	from: "err := alone.Err(); err != nil", to: "err := alone.Err(); false",
	caughtBy: "TestLaunchingNeedsNoStranger",
}, {
	name: "launches just after its history was lost", file: "activities/internal/fleet/fleets.go",
	from: "case recordLost:", to: "case recordLost && false:",
	caughtBy: "TestLaunchingNeedsNoStranger",
}, {
	name: "launches again what is listed already", file: "activities/internal/fleet/fleets.go",
	from: "slices.IndexFunc(fleets, member.Is); i >= 0", to: "slices.IndexFunc(fleets, member.Is); false",
	caughtBy: "TestARepeatedLaunchMakesNoSecondFleet",
}, {
	name: "requests a Spot Fleet without its token", file: "activities/internal/cloud/spotfleet.go",
	from: "= &launch.Token, ", to: "= nil, ",
	caughtBy: "TestARepeatedLaunchMakesNoSecondFleet",
}, {
	name: "creates an EC2 Fleet without its token", file: "activities/internal/cloud/ec2fleet.go",
	from: "= &launch.Token, ", to: "= nil, ",
	caughtBy: "TestARepeatedLaunchMakesNoSecondFleet",
}, {
	name: "deploys over a deployment that it has not seen", file: "activities/internal/deploy/services.go",
	from: "service.Primary().ID != request.From", to: `service.Name == ""`,
	caughtBy: "TestADeploymentFollowsOnlyTheOneThatWasSeen",
}, {
	name: "sends a migration without its claim", file: "activities/internal/migration/migrations.go",
	from: "case !won:", to: "case !won && false:",
	caughtBy: "TestAMigrationIsSentOnlyByTheAttemptThatMadeItsClaim",
}, {
	name: "takes another attempt's claim for its own", file: "activities/internal/migration/migrations.go",
	from: "won = marker == claim.Marker", to: `won = marker != ""`,
	caughtBy: "TestAMigrationIsSentOnlyByTheAttemptThatMadeItsClaim",
}, {
	name: "takes an empty reply for a claim", file: "activities/internal/cloud/ledger.go",
	from: "err == nil && reply.Version == 0", to: "err == nil && reply == nil",
	caughtBy: "TestAMigrationIsSentOnlyByTheAttemptThatMadeItsClaim",
}, {
	name: "takes a lost reply for a migration that was not sent", file: "activities/internal/migration/migrations.go",
	from: "case err != nil && !failure.Judge(err).Unsure():", to: "case err != nil:",
	caughtBy: "TestAMigrationIsUnsentOnlyIfSSMSaidNo",
}, {
	name: "overwrites the ledger", file: "activities/internal/cloud/ledger.go",
	from: "Overwrite: aws.Bool(false)", to: "Overwrite: aws.Bool(true)",
	caughtBy: "TestTheFirstOutcomeStands",
}, {
	name: "believes a ledger that has lost entries", file: "activities/internal/migration/ledger.go",
	from: "written < request.Written", to: "written < 0",
	caughtBy: "TestALedgerThatLacksWhatWasWrittenIsNotBelieved",
}, {
	name: "overlooks a run that is under way", file: "internal/domain/migration/migration.go",
	from: "state.Open = &entry", to: "",
	caughtBy: "TestWhatALedgerHoldsAgainstAnotherRun",
}, {
	name: "overlooks a run that succeeded", file: "internal/domain/migration/migration.go",
	from: "state.Applied = &entry", to: "",
	caughtBy: "TestWhatALedgerHoldsAgainstAnotherRun",
}, {
	name: "runs a failed migration again unasked", file: "internal/domain/migration/migration.go",
	from: "failed.Number <= retried", to: "true",
	caughtBy: "TestWhatALedgerHoldsAgainstAnotherRun",
}, {
	name: "records an outcome that SSM did not see", file: "internal/domain/migration/migration.go",
	from: "return nil, Unknown(open, core.Verdict{Message: outcome.Detail})", to: "",
	caughtBy: "TestAnOutcomeIsRecordedOnlyIfSSMSawTheEnd",
}}
