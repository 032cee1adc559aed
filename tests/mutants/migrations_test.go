package mutants

// migrations takes out the checks that a migration runs once, in its turn, and as it was rehearsed.
var migrations = []mutant{{
	name: "runs a halted version after a later one", file: "internal/domain/migration/ledger.go",
	from: "later.Number <= allowed", to: "true",
	caughtBy: "TestAVersionThatHaltedNeedsAWordToFollowALaterOne",
}, {
	name: "reruns failed commands without reading their marker", file: "internal/domain/migration/migration.go",
	from: "entry.Claim.Inline && !entry.Claim.DryRun {", to: "false {",
	caughtBy: "TestCommandsThatFailedAreLookedForOnTheInstance",
}, {
	name: "does not read a version's indexed runs", file: "internal/domain/migration/ledger.go",
	from: "own := unread(index.Of(request.Version))", to: "own := unread(nil)",
	caughtBy: "TestTheIndexChangesNoAnswer",
}, {
	name: "believes another ledger's index", file: "activities/internal/migration/ledger.go",
	from: "entries[0].Claim.Marker == index.Marker", to: "true",
	caughtBy: "TestAnIndexThatIsNotTheLedgersIsRebuilt",
}, {
	name: "takes an empty reply for the end of the ledger", file: "activities/internal/cloud/ledger.go",
	from: "len(reply.Parameters)+len(reply.InvalidParameters) != len(names)", to: "false",
	caughtBy: "TestAnIndexHidesNoRun",
}, {
	name: "sends a document that no dry run has tried", file: "activities/internal/migration/migrations.go",
	from: "revision == tried", to: "true",
	caughtBy: "TestOnlyTheRevisionThatWasRehearsedIsSent",
}, {
	name: "sends a document's present default", file: "activities/internal/migration/migrations.go",
	from: "document.DocumentVersion = revision.Version", to: "",
	caughtBy: "TestOnlyTheRevisionThatWasRehearsedIsSent",
}, {
	name: "sends a secret in plain text", file: "activities/internal/migration/migrations.go",
	from: `a.Settings.Temporal.EncryptionKeyFile == ""`, to: "false",
	caughtBy: "TestAPlainSecretIsNotSent",
}, {
	name: "snapshots an instance's volumes one by one", file: "activities/internal/cloud/snapshots.go",
	from: `i < 0 || instanceID == ""`, to: "true",
	caughtBy: "TestSnapshotsOfOneInstanceAreOfOneMoment",
}, {
	name: "takes an empty reply for no volumes", file: "activities/internal/cloud/snapshots.go",
	from: "len(reply.Volumes) != len(volumeIDs)", to: "false",
	caughtBy: "TestSnapshotsOfOneInstanceAreOfOneMoment",
}, {
	name: "overlooks a failure on the left of &&", file: "activities/internal/script/lists.go",
	from: "!operands[node] && needsCheck(node)", to: "false",
	caughtBy: "TestWrapInARealShell",
}, {
	name: "starts a task without its claim", file: "activities/internal/migration/tasks.go",
	from: "if !dispatch.Claimed {", to: "if false {",
	caughtBy: "TestNoTaskStartsWithAProofMissing",
}, {
	name: "repeats RunTask with a new token", file: "activities/internal/cloud/taskruns.go",
	from: "input.ClientToken, input.StartedBy = &claim.Marker,", to: "input.ClientToken, input.StartedBy = nil,",
	caughtBy: "TestATaskIsUnsentOnlyIfECSRefusedTheFirstCall",
}, {
	name: "takes the refusal of a repeat for a task that never started", file: "activities/internal/migration/tasks.go",
	from: "try == 1 && !verdict.Unsure()", to: "!verdict.Unsure()",
	caughtBy: "TestATaskIsUnsentOnlyIfECSRefusedTheFirstCall",
}, {
	name: "repeats RunTask when ECS may have forgotten its token", file: "activities/internal/migration/tasks.go",
	from: "if time.Since(claimed) > repeatWithin {", to: "if false {",
	caughtBy: "TestRunTaskIsRepeatedOnlyWhileECSKeepsItsToken",
}, {
	name: "believes the exit code of a task that was told to stop", file: "internal/domain/migration/task.go",
	from: "case task.StopCode != stopExited:", to: "case false:",
	caughtBy: "TestATaskSucceedsOnlyIfItsContainerExits0ByItself",
}, {
	name: "lets a sidecar's death end a migration", file: "activities/internal/cloud/tasklaunch.go",
	from: "case i != migrating && isEssential(container):", to: "case false:",
	caughtBy: "TestASidecarsDeathIsNotTakenForTheEndOfTheMigration",
}, {
	name: "stops a task that has time left", file: "internal/domain/migration/task.go",
	from: "age < time.Duration(claim.Timeout)", to: "age < 0",
	caughtBy: "TestATaskIsStoppedOnlyOnItsProofs",
}, {
	name: "stops another claim's task", file: "internal/domain/migration/task.go",
	from: "case task.StartedBy != claim.Marker:", to: "case false:",
	caughtBy: "TestATaskIsStoppedOnlyOnItsProofs",
}}
