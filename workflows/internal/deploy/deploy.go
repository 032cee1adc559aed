// Package deploy is the runbook of the Deploy kind.
package deploy

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"time"

	"github.com/interlock-ops/interlock/activities"
	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/decide"
	"github.com/interlock-ops/interlock/internal/model"
	"github.com/interlock-ops/interlock/workflows/internal/drain"
	"github.com/interlock-ops/interlock/workflows/internal/op"
)

// This only names its activities.
var services *activities.Services

const (
	checkStep   = "check the service"
	rolloutStep = "roll out"
)

// Runbook is a Deploy operation's memory.
type Runbook struct {
	// Rollout is nil for a spec that only looks after the service.
	Rollout *model.Rollout `json:"rollout,omitempty"`
	// Primary is the primary deployment of the last look, and FirstSeen is that look's.
	Primary   string               `json:"primary,omitempty"`
	FirstSeen map[string]time.Time `json:"firstSeen,omitempty"`
	// Tagged is set once the service has been seen with the tag of watch mode.
	Tagged bool `json:"tagged,omitempty"`
	// Granted are the rungs that a retry has allowed.
	Granted []config.Rung  `json:"granted,omitempty"`
	Efforts []model.Effort `json:"efforts,omitempty"`
	Hosts   []Host         `json:"hosts,omitempty"`
	Orders  drain.Outbox   `json:"orders,omitempty"`
	// DoneSince is when the service was first seen to need nothing more, if no look since has shown otherwise.
	DoneSince time.Time `json:"doneSince,omitzero"`
	// Resumed is set from a retry until the deadline has been given anew.
	Resumed bool `json:"resumed,omitempty"`

	spec config.Deploy
}

var _ op.Vigilant = (*Runbook)(nil)

// Apply implements op.Runbook.
func (r *Runbook) Apply(o *op.Op, spec *config.Deploy, changed bool) {
	r.spec, o.AbortDoes = spec.WithDefaults(), "leave the deployment to ECS"
	if changed {
		r.Rollout, r.Granted, r.Tagged, r.DoneSince = nil, nil, false, time.Time{}
	}
}

// Pass implements op.Runbook.
func (r *Runbook) Pass(o *op.Op) error {
	err := r.advance(o)
	if o.RefuseIfFutile(err) {
		return nil
	}
	return err
}

func (r *Runbook) advance(o *op.Op) error {
	survey, err := r.look(o)
	if err != nil {
		return err
	}
	if r.Tagged && survey.Allow == nil {
		return r.end(o, survey, model.Succeeded, model.Unwatched, model.ServiceOf(r.spec).String()+" is gone, or has lost its tag "+model.TagStuckAllow)
	}
	r.Tagged = r.spec.Watch && len(r.spec.Stuck.Allow) == 0 && survey.Allow != nil
	allowed, tag := decide.Allowed(r.spec, survey.Service)
	if err := o.Expect(checkStep, decide.Gravest([]model.Verdict{decide.Deployable(model.ServiceOf(r.spec), survey.Service), tag}), 0); err != nil {
		return err
	}

	followed, err := r.steer(o, survey)
	switch {
	case err != nil:
		return err
	case followed.State == model.Pending:
		err = o.Expect(rolloutStep, followed, r.timeout())
		// To wake at a time that has passed would be to look again without a pause.
		if shown := r.Rollout.SentAt.Add(survey.Lag); shown.After(survey.At) {
			return op.WakeBy(err, shown)
		}
		return err
	case followed.State == model.Blocked && !r.spec.Watch:
		return r.fail(o, survey, followed)
	case followed.State == model.Met && survey.Progress.State == model.Met:
		return r.succeed(o, survey)
	}

	r.DoneSince = time.Time{}
	wake, hosts, err := r.rescue(o, survey, slices.Concat(allowed, r.Granted))
	if err != nil {
		return err
	}
	progress := decide.Gravest([]model.Verdict{followed, survey.Progress})
	if hosts != "" {
		progress.Message += "; " + hosts
	}
	err = o.Expect(rolloutStep, progress.WithRemedy(cmp.Or(progress.Remedy, "ECS goes on with the deployment. A retry gives it as long again.")), r.timeout())
	// A revision that works is not given up because an old task lingers.
	if overdue, halts := op.Halts(err); halts && !survey.Whole && r.rollBack(o, overdue) {
		return op.ErrAgain
	}
	return op.WakeBy(err, wake)
}

func (r *Runbook) timeout() time.Duration { return time.Duration(r.spec.Timeout) }

func (r *Runbook) question() model.ServiceQuestion {
	question := decide.AboutService(r.spec)
	question.FirstSeen = r.FirstSeen
	for _, host := range r.Hosts {
		question.Draining = append(question.Draining, host.InstanceID)
	}
	return question
}

// look sends any order that is due, or else surveys the service.
func (r *Runbook) look(o *op.Op) (survey model.ServiceSurvey, err error) {
	if err := r.Orders.Send(o, hostsStep); err != nil {
		return survey, err
	}
	if survey, err = op.Watch(o, "look at the service", services.SurveyService, r.question()); err != nil {
		return survey, err
	}
	// For an operation that stands, each deployment has the whole of the timeout.
	if r.Resumed || r.spec.Watch && r.Primary != survey.Primary().ID {
		o.ResetDeadlines()
	}
	r.Resumed, r.Primary, r.FirstSeen = false, survey.Primary().ID, survey.FirstSeen
	o.Hold(survey.Resources)
	return survey, nil
}

// steer gets the service onto the spec's deployment, and judges whether it still is.
func (r *Runbook) steer(o *op.Op, survey model.ServiceSurvey) (followed model.Verdict, err error) {
	if !r.spec.Rolls() {
		return decide.Unfailing(survey.Service), nil
	}
	if r.Rollout == nil {
		target, err := op.Do(o, "prepare the task definition", services.PrepareRevision, r.spec)
		if err != nil {
			return followed, err
		}
		if r.Rollout = (&model.Rollout{Target: target}); survey.Serving != target {
			r.Rollout.Previous = survey.Serving
		}
		return followed, op.ErrAgain
	}
	rollout := r.Rollout
	if !decide.Recognise(rollout, survey) {
		return decide.Followed(*rollout, survey), nil
	}
	order := model.UpdateOrder{ServiceName: model.ServiceOf(r.spec), From: survey.Primary().ID, TaskDefinition: rollout.Target}
	rollout.ID, err = op.Do(o, "update the service", services.UpdateService, order)
	if op.MayHaveActed(err) {
		rollout.Before, rollout.Traces, rollout.SentAt = survey.Deployments, survey.Traces, o.Now()
	}
	if err == nil {
		o.Note(model.EventDone, fmt.Sprintf("started the deployment %s, of %s", rollout.ID, path.Base(rollout.Target)))
	}
	return followed, cmp.Or(err, op.ErrAgain)
}

// rollBack turns the rollout round, if the spec asks for that and there is something to go back to.
func (r *Runbook) rollBack(o *op.Op, why model.Verdict) bool {
	if !r.spec.Rollback || r.Rollout.Previous == "" {
		return false
	}
	r.Rollout = &model.Rollout{Target: r.Rollout.Previous, Undoes: why.Message}
	o.ResetDeadlines()
	o.Note(model.EventNoticed, "rolling back to "+path.Base(r.Rollout.Target)+": "+why.Message)
	return true
}

func (r *Runbook) fail(o *op.Op, survey model.ServiceSurvey, why model.Verdict) error {
	if why.Reason == model.DeploymentFailed {
		if why.Message += "; " + survey.Progress.Message; r.rollBack(o, why) {
			return op.ErrAgain
		}
	}
	return r.end(o, survey, model.Failed, why.Reason, why.Message)
}

func (r *Runbook) succeed(o *op.Op, survey model.ServiceSurvey) error {
	// A task that was just told to stop has left one listing, and may not be in the other yet.
	r.DoneSince = model.Earliest(r.DoneSince, survey.At)
	if left := survey.Lag - survey.At.Sub(r.DoneSince); left > 0 && !r.spec.Watch {
		confirming := model.Pendingf(model.Deploying, "%s; looking again, since ECS's listings lag", survey.Progress.Message)
		return op.WakeBy(o.Expect("confirm", confirming, 0), o.Now().Add(left))
	}
	r.Efforts = nil
	switch message := survey.Progress.Message; {
	case r.spec.Watch:
		// What a person allowed for one incident is not for the next.
		r.Granted = nil
		return r.end(o, survey, model.Steady, model.Watching, message)
	case r.Rollout != nil && r.Rollout.Undoes != "":
		return r.end(o, survey, model.Failed, model.RolledBack, "rolled back, and "+message+"; the cause: "+r.Rollout.Undoes)
	default:
		return r.end(o, survey, model.Succeeded, model.Deployed, message)
	}
}

// end settles once no host is left out of service on the operation's account.
func (r *Runbook) end(o *op.Op, survey model.ServiceSurvey, phase model.Phase, reason model.Reason, message string) error {
	if err := r.releaseHosts(o, survey); err != nil {
		return err
	}
	o.Settle(phase, reason, message)
	return nil
}

// Watchful implements op.Vigilant.
func (r *Runbook) Watchful() bool { return len(r.Hosts) > 0 }

// WhileHalted implements op.Vigilant. No host is terminated meanwhile, and one that has recovered goes back in service.
func (r *Runbook) WhileHalted(o *op.Op) error {
	survey, err := r.look(o)
	if err != nil {
		return err
	}
	_, err = r.followHosts(o, survey, func(host Host) bool {
		// A drain that is halted stands still, and may be what the halt is about.
		if host.Request.Terminate {
			return survey.Drains[host.InstanceID].Phase == model.Halted || host.Foiled
		}
		return slices.ContainsFunc(survey.Silent, func(silent model.SilentHost) bool { return silent.HostRef == host.HostRef })
	})
	return err
}

// Control implements op.Runbook. A retry comes here only if it allows more rungs.
func (r *Runbook) Control(_ *op.Op, signal string, control model.Control) error {
	if signal != model.SignalRetry {
		return op.ErrUnknownControl
	}
	for _, rung := range control.Allow {
		if !slices.Contains(config.Ladder(), rung) {
			return fmt.Errorf("%.40q is none of %v", rung, config.Ladder())
		}
	}
	r.Granted = append(r.Granted, control.Allow...)
	return nil
}

// Resume implements op.Runbook.
func (r *Runbook) Resume(halt op.Halt, waiver *model.Waiver) {
	r.Resumed = true
	if halt.Step == hostsStep {
		r.resumeHosts(halt.Verdict.Subjects, waiver)
	}
}

// OnAbort implements op.Runbook.
func (r *Runbook) OnAbort(o *op.Op) (left string, err error) {
	if len(r.Hosts) > 0 {
		survey, err := r.look(o)
		if err == nil {
			err = r.releaseHosts(o, survey)
		}
		if err != nil {
			return "", err
		}
	}
	return "ECS goes on with the deployment that it has, and no host is left draining", nil
}
