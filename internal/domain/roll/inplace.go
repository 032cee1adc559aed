package roll

import (
	"cmp"
	"fmt"
	"regexp"
	"time"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/drain"
	"github.com/interlock-ops/interlock/internal/domain/ready"
	"github.com/interlock-ops/interlock/internal/observed"
)

// patch takes each instance of a batch out of service, patches or reboots it, and puts it back.
// Each goes at its own pace, since one may need another's slot in the budget.
func (p *planner) patch() *Step {
	p.forgetGone()
	if len(p.Batch.in(Waiting)) > 0 {
		if step := p.awaitTurn(); step != nil {
			return step
		}
		p.requestDrains()
	}

	var waits []*Step
	for _, item := range p.Batch.in(Draining, Patching, Booting, Proving, Returning) {
		waits = append(waits, p.followPatch(item))
	}
	wait := mostUrgent(waits)
	// After a halt, nothing more is patched. What is done still goes back in service.
	if wait != nil && wait.Verdict.State == core.Blocked {
		return cmp.Or(p.withdraw(), wait)
	}
	return cmp.Or(firstOf(p.withdraw, p.submit, p.send), wait)
}

// followPatch takes an instance through as many stages as it has finished, and returns what it then waits for.
func (p *planner) followPatch(item *Item) *Step {
	for item.Stage != Done {
		if !p.isMember(item.ID) && item.Stage != Returning {
			p.note(core.EventNoticed, nil, "%s has gone, or has stopped, in the middle of its turn", item.ID)
			p.enter(item, Returning)
			item.Left = true
		}
		follow := map[Stage]func(*Item) *Step{
			Draining: p.awaitEmpty, Patching: p.awaitCommands, Booting: p.awaitReboot, Proving: p.awaitGates, Returning: p.awaitReturn,
		}[item.Stage]
		if step := follow(item); step != nil {
			return step
		}
	}
	return nil
}

func (p *planner) enter(item *Item, stage Stage) {
	item.Stage, item.CommandID, item.Waived, p.advanced = stage, "", nil, true
}

// Held proves that a drain holds an instance empty for a request, or found nothing to take out of service.
func Held(instanceID, key string, report drain.Report) core.Verdict {
	request, known := report.Cause(drain.Cause{Kind: drain.CauseRequest, Key: key})
	switch {
	case !known:
		return core.Pendingf(core.Draining, "the drain of %s is not on record", instanceID)
	case request.Outcome == drain.DrainEmptied:
		return core.Metf("%s had nothing to take out of service", instanceID)
	case request.Outcome != "":
		return core.Blockedf(core.InService, "the drain of %s was taken back: %s", instanceID, cmp.Or(request.Why, report.Message())).WithRemedy("A retry drains it again.")
	case report.Phase == core.Steady && report.Verdict.Reason == core.Drained:
		return report.Verdict
	case report.Phase == core.Steady:
		return core.Blockedf(report.Verdict.Reason, "%s", report.Verdict.Message)
	}
	return unfinished(report.ForRequest(request))
}

func (p *planner) awaitEmpty(item *Item) *Step {
	_, report := p.request(item)
	held := Held(item.ID, item.Request, report)
	if held.State != core.Met {
		return p.awaitDrain(item, held)
	}
	p.note(core.EventDone, report.Evidence, "%s", held.Message)
	p.enter(item, Patching)
	if len(p.spec.Commands) == 0 {
		p.enter(item, Booting)
	}
	return nil
}

func (p *planner) awaitCommands(item *Item) *Step {
	invocation, step := p.awaitInvocation(item, "the commands")
	if step != nil {
		return step
	}
	p.noteRun(item, "the commands succeeded on "+item.ID, "SSM command "+invocation.CommandID+" exited 0")
	if p.spec.Action != config.ActionReboot {
		p.beginProving(item)
		return nil
	}
	p.enter(item, Booting)
	return nil
}

func (p *planner) beginProving(item *Item) {
	p.enter(item, Proving)
	item.RanAt = p.Clock.Now
}

var bootIDs = regexp.MustCompile(`rebooted from (\S+) to (\S+)`)

func (p *planner) awaitReboot(item *Item) *Step {
	invocation, step := p.awaitInvocation(item, "the reboot")
	if step != nil {
		return step
	}
	boots := bootIDs.FindStringSubmatch(invocation.Stdout)
	detail := ""
	switch {
	case item.Waived != nil:
		item.BootID = ""
	case boots == nil || boots[1] == boots[2]:
		verdict := core.Blockedf(core.CommandFailed, "SSM command %s succeeded on %s, but does not show that it rebooted", item.CommandID, item.ID)
		return p.awaitRun(item, verdict)
	default:
		detail = fmt.Sprintf("its boot id changed from %.40s to %.40s", boots[1], boots[2])
	}
	p.noteRun(item, item.ID+" has rebooted", detail)
	p.beginProving(item)
	return nil
}

func (p *planner) noteRun(item *Item, message, detail string) {
	evidence := core.Evidence{Proof: ProofPatched, Detail: detail}
	if item.Waived != nil {
		message, evidence = item.ID+" goes on without proof", item.Waived.Evidence()
	}
	p.note(core.EventDone, []core.Evidence{evidence}, "%s", message)
}

// awaitInvocation returns no step once the command of an item's stage has succeeded, or has been waived.
func (p *planner) awaitInvocation(item *Item, what string) (observed.Invocation, *Step) {
	running := core.CommandRunning
	if item.Stage == Booting {
		running = Rebooting
	}
	if item.Waived != nil {
		return observed.Invocation{}, nil
	}
	if item.CommandID == "" {
		if held := p.held(item); held.State != core.Met {
			// Somebody has put it back, or its shard has forgotten it.
			item.Stage = Draining
			return observed.Invocation{}, p.awaitDrain(item, held)
		}
		if p.Hold != nil {
			return observed.Invocation{}, &Step{Name: stepPause, Verdict: *p.Hold}
		}
		return observed.Invocation{}, p.awaitRun(item, core.Pendingf(running, "%s is about to be sent %s", item.ID, what))
	}

	invocation, err := p.inspector.Invocation(item.ID, item.CommandID)
	switch {
	case err != nil:
		return invocation, p.awaitRun(item, p.inspector.Judge(err))
	case invocation.Succeeded():
		return invocation, nil
	case !invocation.Ended():
		return invocation, p.awaitRun(item, core.Pendingf(running, "%s waits for %s (SSM command %s)", item.ID, what, item.CommandID))
	}
	const failed = "%s %s on %s (SSM command %s)%s"
	verdict := core.Blockedf(core.CommandFailed, failed, what, observed.HowItEnded(invocation), item.ID, item.CommandID, observed.Output(invocation))
	if invocation.ExitCode == ready.ExitInterrupted {
		verdict.Message += "; if they reboot the instance, leave that to action: reboot"
	}
	return invocation, p.awaitRun(item, verdict)
}

func (p *planner) held(item *Item) core.Verdict {
	return Held(item.ID, item.Request, p.Drains[item.ID])
}

// awaitRun allows for SSM's own timeout, and then for an agent that never says so.
func (p *planner) awaitRun(item *Item, verdict core.Verdict) *Step {
	verdict = verdict.WithRemedy("Look at the instance, which stays out of service. If the command has ended, a retry runs it again.", ProofPatched)
	verdict.Subjects = []string{item.ID}
	return &Step{Name: stepPatch, Verdict: verdict, Timeout: p.runTimeout(item) + time.Duration(p.spec.Ready.Timeout)}
}

func (p *planner) runTimeout(item *Item) time.Duration {
	if item.Stage == Booting {
		return time.Duration(p.spec.Ready.Timeout)
	}
	return time.Duration(p.spec.CommandTimeout)
}

// send has one call start the next command of all the instances that are to get the same.
func (p *planner) send() *Step {
	const perCall = 50
	var request *PatchRequest
	for _, item := range p.Batch.in(Patching, Booting) {
		if item.CommandID != "" || p.Hold != nil {
			continue
		}
		run := fmt.Sprintf("%s-%s-%d", item.Request, item.Stage, item.Retries)
		if request == nil {
			request = &PatchRequest{Region: p.spec.Region, Name: p.spec.Name, Request: item.Request, Run: run, Timeout: p.runTimeout(item)}
			if item.Stage == Patching {
				request.Commands = p.spec.Commands
			}
		}
		if request.Run == run && len(request.InstanceIDs) < perCall {
			request.InstanceIDs = append(request.InstanceIDs, item.ID)
		}
	}
	if request == nil {
		return nil
	}
	return &Step{Patch: request}
}

// awaitGates keeps an instance out of service until it passes the gates that do not depend on being in.
func (p *planner) awaitGates(item *Item) *Step {
	// Until then, a read may show the instance as it was before its command.
	if step := p.confirm(item.RanAt, "%s has to show that it still works", item.ID); step != nil {
		return step
	}
	fault := func(m Member) string {
		switch {
		case m.State != "running" || !m.ChecksPassed:
			return "has not passed its status checks"
		case m.Node == nil || !p.spec.Ready.ChecksServing():
			return ""
		// A node stays Ready for a while after its kubelet has gone.
		case p.spec.Action == config.ActionReboot && item.BootID != "" && m.Node.BootID == item.BootID:
			return "has rebooted, and the kubelet of " + m.Node.Name + " has not come back"
		case !m.Node.Ready:
			return "is the node " + m.Node.Name + ", which is not Ready"
		}
		return ""
	}
	if step := p.await(stepReturn, p.serve([]Member{p.members[item.ID]}, fault)[item.ID]); step != nil {
		return step
	}
	p.enter(item, Returning)
	p.Pass.Patched = append(p.Pass.Patched, item.ID)
	return nil
}

// awaitReturn waits for the drain's own proof that the instance, and what ran on it, serve again.
func (p *planner) awaitReturn(item *Item) *Step {
	request, report := p.request(item)
	isOver := request.Key == "" || request.Outcome != "" && !report.Recovering && report.TakenBack(item.ID, p.Clock.Now).State == core.Met
	if !isOver {
		return p.awaitDrain(item, unfinished(report))
	}
	if item.Left {
		item.Stage = Done
		return nil
	}
	p.note(core.EventDone, report.Evidence, "%s is back in service", item.ID)
	p.finishItem(item)
	return nil
}
