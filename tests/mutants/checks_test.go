package mutants

// checks takes out what keeps a check from passing without data, and an operation from going on without its checks.
var checks = []mutant{{
	name: "passes a query that returns no series", file: "internal/domain/checks/sources.go",
	from: "case len(result.Samples) == 0:", to: "case false:",
	caughtBy: "TestAQueryPassesOnlyOnWholeDataWithinItsBounds",
}, {
	name: "passes a query that returns NaN", file: "internal/domain/checks/sources.go",
	from: "case slices.ContainsFunc(result.Samples, isNaN):", to: "case slices.ContainsFunc(result.Samples, isNaN) && false:",
	caughtBy: "TestAQueryPassesOnlyOnWholeDataWithinItsBounds",
}, {
	name: "takes a missing list of alerts for an empty one", file: "activities/internal/endpoint/checks.go",
	from: "if listed.Alerts == nil {", to: "if false {",
	caughtBy: "TestNoBrokenReplyOfPrometheusPasses",
}, {
	name: "believes a check whose read failed", file: "activities/internal/checks/checks.go",
	from: "if err != nil {\n\t\t\t\tverdicts", to: "if false {\n\t\t\t\tverdicts",
	caughtBy: "TestNoBrokenReplyOfPrometheusPasses",
}, {
	name: "sends credentials to any server", file: "activities/internal/endpoint/server.go",
	from: "if !strings.EqualFold(origin,", to: "if false && !strings.EqualFold(origin,",
	caughtBy: "TestCredentialsGoOnlyToTheirOwnServer",
}, {
	name: "drains a replaced fleet while a check fails", file: "internal/domain/fleet/pick.go",
	from: "case member.replaced() && r.heldByChecks():", to: "case false:",
	caughtBy: "TestAFailingCheckLetsOnlyTheDrainsThatHaveBegunGoOn",
}, {
	name: "makes room while a check fails", file: "internal/domain/fleet/pick.go",
	from: "if makingRoom && r.heldByChecks() {", to: "if false {",
	caughtBy: "TestAnOldFleetMakesNoRoomWhileACheckFails",
}, {
	name: "drains what an older worker picked without the checks", file: "workflows/internal/fleet/checks.go",
	from: "if !r.hasChecks() || r.state.Checks != nil ||", to: "if true || r.state.Checks != nil ||",
	caughtBy: "TestAReplacementDrainsNothingThatWasPickedWithoutTheChecks",
}}
