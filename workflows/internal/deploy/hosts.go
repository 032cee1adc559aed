package deploy

import (
	"cmp"
	"slices"

	"github.com/interlock-ops/interlock/internal/decide"
	"github.com/interlock-ops/interlock/internal/model"
	"github.com/interlock-ops/interlock/workflows/internal/op"
)

const hostsStep = "drain the hosts"

// Host is one whose drain the operation has asked for. The instance's shard does the work.
type Host struct {
	model.HostRef
	Request model.Cause `json:"request"`
	// Withdrawn is set once the request has been taken back, Gone once the instance has, and Deregistered once ECS knows that.
	Withdrawn    bool `json:"withdrawn,omitempty"`
	Gone         bool `json:"gone,omitempty"`
	Deregistered bool `json:"deregistered,omitempty"`
	// Foiled is set if the drain ended with the host still there.
	Foiled bool `json:"foiled,omitempty"`
}

// serves reports whether the request is enough for a wish.
func (h Host) serves(wish decide.HostWish) bool {
	if h.Request.Stranded == nil || len(wish.Tasks) == 0 {
		return h.Request.Terminate == (len(wish.Tasks) > 0)
	}
	return !slices.ContainsFunc(wish.Tasks, func(arn string) bool { return !slices.Contains(h.Request.Stranded.Tasks, arn) })
}

// tendHosts has the wished-for hosts drained, and no others. Its verdict is that of the drain which most needs telling of.
func (r *Runbook) tendHosts(o *op.Op, survey model.ServiceSurvey, wishes []decide.HostWish) (model.Verdict, error) {
	verdicts := []model.Verdict{model.Metf("")}
	for _, wish := range wishes {
		verdicts = append(verdicts, r.request(o, survey, wish))
	}
	wished := func(host Host) bool {
		return slices.ContainsFunc(wishes, func(w decide.HostWish) bool { return w.HostRef == host.HostRef })
	}
	for i, host := range r.Hosts {
		// ECS does not notice the end of a host whose agent was disconnected.
		if host.Gone && !host.Deregistered && slices.ContainsFunc(survey.Silent, func(h model.SilentHost) bool { return h.HostRef == host.HostRef }) {
			order := model.DeregisterOrder{ServiceName: model.ServiceOf(r.spec), HostRef: host.HostRef}
			err := op.Destroy(o, "deregister "+host.InstanceID, services.DeregisterHost, order)
			r.Hosts[i].Deregistered = err == nil
			return model.Verdict{}, cmp.Or(err, op.ErrAgain)
		}
	}
	followed, err := r.followHosts(o, survey, wished)
	return decide.Gravest(append(verdicts, followed)), err
}

// followHosts keeps the drains that are wished for going, takes the others back, and forgets those that are over.
func (r *Runbook) followHosts(o *op.Op, survey model.ServiceSurvey, wished func(Host) bool) (model.Verdict, error) {
	verdicts, again := []model.Verdict{model.Metf("")}, false
	var open []Host
	for _, host := range r.Hosts {
		wasGone := host.Gone
		verdict := r.follow(o, &host, survey.Drains[host.InstanceID], wished(host))
		if verdict.Subjects = []string{host.InstanceID}; verdict.State != model.Met || wished(host) && (host.Gone || !host.Withdrawn) {
			open, verdicts = append(open, host), append(verdicts, verdict)
		} else {
			again = true // It may be wished for anew.
		}
		again = again || host.Gone != wasGone
	}
	if r.Hosts = open; again || len(r.Orders) > 0 {
		return model.Verdict{}, op.ErrAgain
	}
	return decide.Gravest(verdicts), nil
}

func (r *Runbook) releaseHosts(o *op.Op, survey model.ServiceSurvey) error {
	verdict, err := r.followHosts(o, survey, func(Host) bool { return false })
	if err != nil {
		return err
	}
	// The drains' stages have their own deadlines.
	return o.Expect(hostsStep, verdict, 0)
}

// request puts on record the drain that a wish calls for, unless there is one.
func (r *Runbook) request(o *op.Op, survey model.ServiceSurvey, wish decide.HostWish) model.Verdict {
	i := slices.IndexFunc(r.Hosts, func(h Host) bool { return h.HostRef == wish.HostRef })
	theirs := func(c model.Cause) bool {
		return c.Kind == model.CauseRequest && c.Outcome == "" && (i < 0 || !c.Same(r.Hosts[i].Request))
	}
	switch {
	case i >= 0 && (r.Hosts[i].serves(wish) || r.Hosts[i].Withdrawn || r.Hosts[i].Gone || r.Hosts[i].Foiled):
		return model.Metf("")
	case !survey.Drainable:
		return model.Blockedf(model.ClusterNotVisible, "%s has to be drained, but %s is not among the worker's clusters; %s", wish.InstanceID, r.spec.Cluster, survey.Progress.Message).
			WithRemedy("Add the cluster to `ecs.clusters`.")
	// A new request would take the place of that one.
	case survey.Drains[wish.InstanceID].Causes.Any(theirs):
		return model.Pendingf(model.Draining, "another operation is draining %s", wish.InstanceID)
	}
	host := Host{HostRef: wish.HostRef, Request: model.Cause{Kind: model.CauseRequest, Key: op.Token(o.Context()), At: o.Now(), Detail: "the operation " + r.spec.ID()}}
	message := "draining " + wish.InstanceID + ", whose agent has been disconnected for " + r.spec.Stuck.AgentTimeout.String()
	if len(wish.Tasks) > 0 {
		host.Request.Terminate, host.Request.Stranded = true, &model.Stranded{Service: model.ServiceOf(r.spec), Tasks: wish.Tasks}
		message = "replacing " + wish.InstanceID + ", for " + model.Count(len(wish.Tasks), "stuck task")
	}
	r.Hosts = append(slices.DeleteFunc(r.Hosts, func(h Host) bool { return h.HostRef == wish.HostRef }), host)
	o.Note(model.EventNoticed, message)
	return model.Metf("")
}

// follow takes the next step for one host. Its verdict is Met when there is none left.
func (r *Runbook) follow(o *op.Op, host *Host, report model.DrainReport, wished bool) model.Verdict {
	id, known := host.InstanceID, report.Causes.Where(host.Request.Same)
	switch {
	case host.Gone:
		return model.Metf("")
	case len(known) > 0 && (known[0].Outcome == model.DrainTerminated || known[0].Outcome == model.DrainEnded):
		host.Gone = true
		o.Note(model.EventDestroyed, report.Verdict.Message, report.Evidence...)
		return model.Metf("")
	case host.Withdrawn:
		return decide.TakenBack(id, report, o.Now())
	case !wished && (len(known) == 0 || known[0].Outcome != ""):
		return model.Metf("")
	// A shard forgets a drain some time after its end, which is no reason to ask again.
	case host.Foiled || len(known) > 0 && known[0].Outcome != "":
		host.Foiled = true
		return model.Blockedf(model.InService, "the drain of %s has ended, and the host is still there: %s", id, cmp.Or(report.Verdict.Message, "it was taken back")).
			WithRemedy("A retry drains it again.")
	// A shard that was terminated has forgotten the request, and is told again.
	case len(known) == 0:
		r.order(model.DrainOrder{Action: model.DrainSubmit, Notices: []model.Notice{{InstanceID: id, Cause: host.Request}}})
	case !wished:
		host.Withdrawn = true
		r.order(model.DrainOrder{Action: model.DrainAbort, InstanceIDs: []string{id}, Request: host.Request.Key})
	// That the tasks of a lost host do not stop is for the ladder to deal with.
	case report.Phase == model.Halted && (host.Request.Terminate || report.Verdict.Reason != model.TasksRemain):
		return report.Verdict
	}
	return model.Pendingf(model.Draining, "%s", report.Verdict.Message)
}

func (r *Runbook) resumeHosts(instanceIDs []string, waiver *model.Waiver) {
	r.Hosts = slices.DeleteFunc(r.Hosts, func(h Host) bool { return h.Foiled })
	if len(instanceIDs) > 0 {
		r.order(model.DrainOrder{Action: model.DrainResume, InstanceIDs: instanceIDs, Waiver: waiver})
	}
}

func (r *Runbook) order(order model.DrainOrder) {
	order.Region = r.spec.Region
	r.Orders = append(r.Orders, order)
}
