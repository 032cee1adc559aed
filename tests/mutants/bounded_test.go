package mutants

// bounded takes out the checks that hold drains to their budget.
var bounded = []mutant{{
	name: "takes any place in the budget for its own", file: "internal/decide/admission.go",
	from: "slices.Contains(budget.Holders, s.InstanceID)", to: "len(budget.Holders) > 0",
	caughtBy: inDecide("TestOnlyASuccessThatExitedZeroIsDrained"),
}, {
	name: "terminates without asking the budget", file: "activities/emptiness.go",
	from: `s.Place.Pool != "" && !s.Causes.Forced(in.since)`, to: "false",
	caughtBy: inActivities("TestTerminateNeedsEveryProof"),
}, {
	name: "grants more places than there are", file: "workflows/internal/drain/budget.go",
	from: "budget.Limit-len(budget.Holders)", to: "budget.Limit",
	caughtBy: inWorkflows("TestAGrantEndsOnEvidenceAndNeverByTime"),
}, {
	name: "forgets who held a place before a restart", file: "workflows/internal/drain/budget.go",
	from: "budget.Holders, recovered = holders, err == nil", to: "budget.Holders, recovered = holders[:0], err == nil",
	caughtBy: inWorkflows("TestAGrantEndsOnEvidenceAndNeverByTime"),
}}
