package mutants

// live takes out the checks that an instance which is given back stays in service.
var live = []mutant{{
	name: "forgets a call that got no answer", file: "internal/decide/restore.go",
	from: "!clock.shows(s.Unanswered)", to: "false",
	caughtBy: inDecide("TestAnInstanceIsBackOnceNoCallCanTakeItOutAndEveryReadShowsIt"),
}, {
	name: "counts an instance as back before reads show it", file: "internal/decide/restore.go",
	from: "!clock.shows(rejoined)", to: "false",
	caughtBy: inDecide("TestAnInstanceIsBackOnceNoCallCanTakeItOutAndEveryReadShowsIt"),
}}
