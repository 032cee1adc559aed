package mutants

// live takes out the checks that an instance which is given back stays in service.
var live = []mutant{{
	name: "forgets a call that got no answer", file: "internal/domain/drain/recovery.go",
	from: "!clock.Shows(progress.Unanswered)", to: "false",
	caughtBy: "TestAnInstanceIsBackOnceNoCallCanTakeItOutAndEveryReadShowsIt",
}, {
	name: "counts an instance as back before reads show it", file: "internal/domain/drain/recovery.go",
	from: "clock.Shows(restored)", to: "true",
	caughtBy: "TestAnInstanceIsBackOnceNoCallCanTakeItOutAndEveryReadShowsIt",
}, {
	name: "gives an instance back while its commands may still run", file: "internal/domain/drain/commands.go",
	from: "(invocation == nil || !invocation.Ended()) {", to: "invocation == nil {",
	caughtBy: "TestAnAbortWaitsForCommandsThatMayStillRun",
}, {
	name: "evicts the last worker", file: "internal/domain/drain/pods.go",
	from: "case isLastWorker(pod, c.Cluster.Node.Workers):", to: "case false:",
	caughtBy: "TestTheLastWorkerIsNotEvicted",
}}
