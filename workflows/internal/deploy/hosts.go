package deploy

import (
	"cmp"
	"slices"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/deploy"
	"github.com/interlock-ops/interlock/internal/domain/drain"
	"github.com/interlock-ops/interlock/internal/observed"
	"github.com/interlock-ops/interlock/workflows/internal/op"
)

const hostsStep = "drain the hosts"

// hostDrain is one whose drain the operation has asked for. The instance's shard does the work.
type hostDrain struct {
	deploy.HostRef
	Request drain.Cause `json:"request"`
	// Withdrawn is set once the request has been taken back, Gone once the instance has, and Deregistered once ECS knows that.
	Withdrawn    bool `json:"withdrawn,omitempty"`
	Gone         bool `json:"gone,omitempty"`
	Deregistered bool `json:"deregistered,omitempty"`
	// Survived is set if the drain ended with the host still there.
	Survived bool `json:"foiled,omitempty"`
}

// serves reports whether the request is enough for the drain that is wanted.
func (h hostDrain) serves(want deploy.DesiredDrain) bool {
	if h.Request.Stranded == nil || len(want.Tasks) == 0 {
		return h.Request.Terminate == (len(want.Tasks) > 0)
	}
	return !slices.ContainsFunc(want.Tasks, func(arn string) bool { return !slices.Contains(h.Request.Stranded.Tasks, arn) })
}

// reconcileHosts has the wanted hosts drained, and no others. Its verdict is that of the drain which most needs telling of.
func (r *runbook) reconcileHosts(o *op.Op, state deploy.Observation, wanted []deploy.DesiredDrain) (core.Verdict, error) {
	verdicts := []core.Verdict{core.Metf("")}
	for _, want := range wanted {
		verdicts = append(verdicts, r.requestDrain(o, state, want))
	}
	isWanted := func(host hostDrain) bool {
		return slices.ContainsFunc(wanted, func(w deploy.DesiredDrain) bool { return w.HostRef == host.HostRef })
	}
	for i, host := range r.Hosts {
		// ECS does not notice the end of a host whose agent was disconnected.
		if host.Gone && !host.Deregistered && slices.ContainsFunc(state.Silent, func(h deploy.SilentHost) bool { return h.HostRef == host.HostRef }) {
			request := deploy.DeregisterRequest{ServiceName: observed.ServiceOf(r.spec), HostRef: host.HostRef}
			err := op.Destroy(o, "deregister "+host.InstanceID, deploy.DeregisterHost, request)
			r.Hosts[i].Deregistered = err == nil
			return core.Verdict{}, cmp.Or(err, op.ErrAgain)
		}
	}
	followed, err := r.followHosts(o, state, isWanted)
	return core.MostSevere(append(verdicts, followed)), err
}

// followHosts keeps the drains that are wanted going, takes the others back, and forgets those that are over.
func (r *runbook) followHosts(o *op.Op, state deploy.Observation, isWanted func(hostDrain) bool) (core.Verdict, error) {
	verdicts, again := []core.Verdict{core.Metf("")}, false
	var open []hostDrain
	for _, host := range r.Hosts {
		wasGone := host.Gone
		verdict := r.follow(o, &host, state.Drains[host.InstanceID], isWanted(host))
		verdict.Subjects = []string{host.InstanceID}
		stillWanted := isWanted(host) && (host.Gone || !host.Withdrawn)
		if verdict.State != core.Met || stillWanted {
			open = append(open, host)
			verdicts = append(verdicts, verdict)
		} else {
			again = true // It may be wanted anew.
		}
		again = again || host.Gone != wasGone
	}
	r.Hosts = open
	if again || r.Shards.Pending() {
		return core.Verdict{}, op.ErrAgain
	}
	return core.MostSevere(verdicts), nil
}

func (r *runbook) releaseHosts(o *op.Op, state deploy.Observation) error {
	verdict, err := r.followHosts(o, state, func(hostDrain) bool { return false })
	if err != nil {
		return err
	}
	// The drains' stages have their own deadlines.
	return o.Expect(hostsStep, verdict, 0)
}

// requestDrain puts on record the drain that is wanted, unless there is one.
func (r *runbook) requestDrain(o *op.Op, state deploy.Observation, want deploy.DesiredDrain) core.Verdict {
	i := slices.IndexFunc(r.Hosts, func(h hostDrain) bool { return h.HostRef == want.HostRef })
	theirs := func(c drain.Cause) bool {
		return c.Kind == drain.CauseRequest && c.Outcome == "" && (i < 0 || !c.Same(r.Hosts[i].Request))
	}
	switch {
	case i >= 0 && (r.Hosts[i].serves(want) || r.Hosts[i].Withdrawn || r.Hosts[i].Gone || r.Hosts[i].Survived):
		return core.Metf("")
	case !state.Drainable:
		return core.Blockedf(core.ClusterNotVisible, "%s has to be drained, but %s is not among the worker's clusters; %s", want.InstanceID, r.spec.Cluster, state.Progress.Message).
			WithRemedy("Add the cluster to `ecs.clusters`.")
	// A new request would take the place of that one.
	case state.Drains[want.InstanceID].Causes.Any(theirs):
		return core.Pendingf(core.Draining, "another operation is draining %s", want.InstanceID)
	}
	request := drain.Cause{Kind: drain.CauseRequest, Key: op.Token(o.Context()), At: o.Now(), Operation: r.spec.ID(), Detail: "the operation " + r.spec.ID()}
	host := hostDrain{HostRef: want.HostRef, Request: request}
	message := "draining " + want.InstanceID + ", whose agent has been disconnected for " + r.spec.Stuck.AgentTimeout.String()
	if len(want.Tasks) > 0 {
		host.Request.Terminate, host.Request.Stranded = true, &drain.Stranded{Service: observed.ServiceOf(r.spec), Tasks: want.Tasks}
		message = "replacing " + want.InstanceID + ", for " + core.Count(len(want.Tasks), "stuck task")
	}
	r.Hosts = append(slices.DeleteFunc(r.Hosts, func(h hostDrain) bool { return h.HostRef == want.HostRef }), host)
	o.Note(core.EventNoticed, message)
	return core.Metf("")
}

// follow takes the next step for one host. Its verdict is Met when there is none left.
func (r *runbook) follow(o *op.Op, host *hostDrain, report drain.Report, isWanted bool) core.Verdict {
	id := host.InstanceID
	request, known := report.Cause(host.Request)
	switch {
	case host.Gone:
		return core.Metf("")
	case request.Outcome == drain.DrainTerminated || request.Outcome == drain.DrainEnded:
		host.Gone = true
		o.NoteTermination(report.Message(), report.Evidence...)
		return core.Metf("")
	case host.Withdrawn:
		return report.TakenBack(id, o.Now())
	case !isWanted && (!known || request.Outcome != ""):
		return core.Metf("")
	// A shard forgets a drain some time after its end, which is no reason to ask again.
	case host.Survived || request.Outcome != "":
		host.Survived = true
		return core.Blockedf(core.InService, "the drain of %s has ended, and the host is still there: %s", id, cmp.Or(report.Verdict.Message, "it was taken back")).
			WithRemedy("A retry drains it again.")
	case !known:
		r.Shards.Ensure(id, host.Request, report)
	case !isWanted:
		host.Withdrawn = true
		r.Shards.Withdraw(host.Request.Key, id)
	// That the tasks of a lost host do not stop is for the escalation to deal with.
	case report.Phase == core.Halted && (host.Request.Terminate || report.Verdict.Reason != core.TasksRemain):
		return report.Verdict
	}
	return core.Pendingf(core.Draining, "%s", report.Verdict.Message)
}

func (r *runbook) resumeHosts(instanceIDs []string, waiver *core.Waiver) {
	r.Hosts = slices.DeleteFunc(r.Hosts, func(h hostDrain) bool { return h.Survived })
	if len(instanceIDs) > 0 {
		r.Shards.Resume(instanceIDs, waiver)
	}
}
