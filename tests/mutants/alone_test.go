package mutants

// alone takes out the checks that keep a second actor from a resource: a worker whose step is no longer its own, or a workflow under another id.
var alone = []mutant{{
	name: "writes to AWS past the fence", file: "activities/internal/cloud/fence.go",
	from: "err != nil", to: "err != nil && false",
	caughtBy: "TestAnAttemptThatIsOverWritesNothingToAWS",
}, {
	name: "writes to Kubernetes past the fence", file: "activities/internal/kube/fence.go",
	from: "request.Method != http.MethodGet", to: "false",
	caughtBy: "TestAGuardHoldsBackWritesAndNoReads",
}, {
	name: "signals past the fence", file: "activities/fence.go",
	from: "err != nil {\n\t\treturn err\n", to: "false {\n\t\treturn err\n",
	caughtBy: "TestAnAttemptThatIsOverWritesNothingToTemporal",
}, {
	name: "orders a drain past the fence", file: "activities/fence.go",
	from: "return nil, err\n\t}\n\treturn c.Client.SignalWithStart", to: "}\n\treturn c.Client.SignalWithStart",
	caughtBy: "TestAnAttemptThatIsOverWritesNothingToTemporal",
}, {
	name: "starts an operation past the fence", file: "activities/fence.go",
	from: "return nil, err\n\t}\n\treturn c.Client.Execute", to: "}\n\treturn c.Client.Execute",
	caughtBy: "TestAnAttemptThatIsOverWritesNothingToTemporal",
}, {
	name: "acts under any workflow id", file: "workflows/internal/op/run.go",
	from: "spec.ID() == workflow.GetInfo(ctx).WorkflowExecution.ID", to: "true",
	caughtBy: "TestAWorkflowUnderAnotherIDTakesNoStep",
}}
