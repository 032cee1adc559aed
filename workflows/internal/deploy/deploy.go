// Package deploy is the runbook of the Deploy kind.
package deploy

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/deploy"
	"github.com/interlock-ops/interlock/internal/observed"
	"github.com/interlock-ops/interlock/workflows/internal/checks"
	"github.com/interlock-ops/interlock/workflows/internal/drainclient"
	"github.com/interlock-ops/interlock/workflows/internal/op"
)

const (
	checkStep   = "check the service"
	rolloutStep = "roll out"
)

// runbook is a Deploy operation's memory.
type runbook struct {
	// Rollout is nil for a spec that only looks after the service.
	Rollout *deploy.Rollout `json:"rollout,omitempty"`
	// Primary is the primary deployment of the last observation, and FirstSeen is that observation's.
	Primary   string               `json:"primary,omitempty"`
	FirstSeen map[string]time.Time `json:"firstSeen,omitempty"`
	// Tagged is set once the service has been seen with the tag of watch mode.
	Tagged bool `json:"tagged,omitempty"`
	// Granted are the steps that a retry has allowed.
	Granted     []config.EscalationStep `json:"granted,omitempty"`
	Escalations []deploy.TaskEscalation `json:"efforts,omitempty"`
	Hosts       []hostDrain             `json:"hosts,omitempty"`
	Shards      drainclient.Client      `json:"orders"`
	// StopTimeouts are what the hosts that have been asked give a container by default.
	StopTimeouts map[string]time.Duration `json:"stopTimeouts,omitempty"`
	// PlannedWait is that of the last observation.
	PlannedWait observed.Stage `json:"plannedWait,omitzero"`
	// DoneSince is when the service was first seen to need nothing more, if no observation since has shown otherwise.
	DoneSince time.Time `json:"doneSince,omitzero"`
	// Resumed is set from a retry until the deadline has been given anew.
	Resumed bool `json:"resumed,omitempty"`
	// FailuresSince is from when failed tasks count against the rollout.
	FailuresSince time.Time   `json:"failuresSince,omitzero"`
	Checks        checks.Gate `json:"checks,omitzero"`
	Bake          deploy.Bake `json:"bake,omitzero"`
	// Unfinished is what the spec before this one left.
	Unfinished deploy.Unfinished `json:"unfinished,omitzero"`
	// LandsBy is the latest time at which an update that got no answer may take effect.
	LandsBy time.Time `json:"landsBy,omitzero"`
	// Aborting is set once an abort has the service rolled back.
	Aborting bool `json:"aborting,omitempty"`

	spec config.Deploy
}

var (
	_ op.HaltWatcher  = (*runbook)(nil)
	_ op.Supersedable = (*runbook)(nil)
)

// Apply implements op.Runbook.
func (r *runbook) Apply(o *op.Op, spec *config.Deploy, changed bool) {
	if changed {
		r.startOver(o, spec)
	}
	r.spec, o.AbortDoes = spec.WithDefaults(), "leave the deployment to ECS"
	if spec.Rollback {
		o.AbortDoes = "roll back"
	}
	r.Shards.Bind(spec.Region, "")
}

// startOver forgets the last spec, but for what the next needs in order to take over from it.
func (r *runbook) startOver(o *op.Op, next *config.Deploy) {
	switch {
	case !next.Rolls():
		r.Unfinished = deploy.Unfinished{}
	case r.Rollout != nil && has(o.Context(), knowsRevisions):
		unchecked := len(r.spec.Checks) > 0 && r.Bake.Verdict(r.spec).State != core.Met
		r.Unfinished = r.Rollout.Unfinished(unchecked)
	}
	r.Rollout, r.Granted, r.Tagged = nil, nil, false
	r.DoneSince, r.FailuresSince = time.Time{}, time.Time{}
	r.Bake = deploy.Bake{}
	r.Checks.Reset()
	o.ShowRevisions(nil)
}

// MaySupersede implements op.Supersedable. ECS can replace a deployment at any point, so a hotfix never waits for one.
func (r *runbook) MaySupersede(*op.Op) bool { return true }

// Reconcile implements op.Runbook.
func (r *runbook) Reconcile(o *op.Op) error {
	err := r.advance(o)
	if o.RefuseIfFutile(err) {
		return nil
	}
	return err
}

// advance takes the next step: check the service, start the deployment, and then see it through.
func (r *runbook) advance(o *op.Op) error {
	state, err := r.observe(o)
	if err != nil {
		return err
	}
	if r.Tagged && state.Allow == nil {
		message := observed.ServiceOf(r.spec).String() + " is gone, or has lost its tag " + observed.TagStuckAllow
		return r.end(o, state, core.Succeeded, core.Unwatched, message)
	}
	allowed, err := r.checkService(o, state)
	if err != nil {
		return err
	}
	followed, err := r.rollOut(o, state)
	if err != nil {
		return err
	}

	switch {
	case followed.State == core.Pending:
		return r.awaitDeploymentListed(o, state, followed)
	case followed.State == core.Blocked && !r.spec.Watch:
		return r.fail(o, state, followed)
	}
	if err := r.failFast(o, state); err != nil {
		return err
	}
	if followed.State == core.Met && state.Progress.State == core.Met {
		err = r.succeed(o, state)
	} else {
		err = r.awaitProgress(o, state, followed, allowed)
	}
	if r.hasChecks(o) {
		return op.WakeBy(err, r.Bake.NextReading(r.spec))
	}
	return err
}

// checkService halts for a service that Interlock cannot deploy, and returns the steps that may be used on its stuck tasks.
func (r *runbook) checkService(o *op.Op, state deploy.Observation) ([]config.EscalationStep, error) {
	r.Tagged = r.spec.Watch && len(r.spec.Stuck.Allow) == 0 && state.Allow != nil
	deployable := deploy.Deployable(observed.ServiceOf(r.spec), state.Service)
	allowed, tagValid := deploy.Allowed(r.spec, state.Service)
	err := o.Expect(checkStep, core.MostSevere([]core.Verdict{deployable, tagValid}), 0)
	return slices.Concat(allowed, r.Granted), err
}

// awaitDeploymentListed waits for ECS to show an update that was just sent.
func (r *runbook) awaitDeploymentListed(o *op.Op, state deploy.Observation, followed core.Verdict) error {
	err := o.Expect(rolloutStep, followed, r.timeout())
	shown := r.Rollout.SentAt.Add(state.Lag)
	// To wake at a time that has passed would be to observe again without a pause.
	if !shown.After(state.At) {
		return err
	}
	return op.WakeBy(err, shown)
}

// awaitProgress clears what is stuck while ECS replaces the tasks, and rolls back a revision that does not work in time.
func (r *runbook) awaitProgress(o *op.Op, state deploy.Observation, followed core.Verdict, allowed []config.EscalationStep) error {
	r.DoneSince = time.Time{}
	wake, hosts, err := r.clearStuck(o, state, allowed)
	if err != nil {
		return err
	}
	progress := core.MostSevere([]core.Verdict{followed, state.Progress})
	if hosts != "" {
		progress.Message += "; " + hosts
	}
	progress.Remedy = cmp.Or(progress.Remedy, "ECS goes on with the deployment. A retry gives it as long again.")
	err = o.Expect(rolloutStep, progress, r.timeout()+r.PlannedWait.Allowance(state.At))

	// A revision that works is not given up because an old task lingers, or because ECS is slow.
	overdue, halts := op.Halts(err)
	sound := state.Whole || state.PlannedWait != nil
	if halts && !sound && r.mayRollBack() {
		return r.rollBack(o, overdue)
	}
	return op.WakeBy(err, wake)
}

func (r *runbook) timeout() time.Duration { return time.Duration(r.spec.Timeout) }

func (r *runbook) observeRequest() deploy.ObserveRequest {
	request := deploy.AboutService(r.spec)
	request.FirstSeen, request.StopTimeouts = r.FirstSeen, r.StopTimeouts
	for _, escalation := range r.Escalations {
		if escalation.Script.CommandID != "" && !slices.Contains(request.Scripts, escalation.Script) {
			request.Scripts = append(request.Scripts, escalation.Script)
		}
	}
	for _, host := range r.Hosts {
		request.Draining = append(request.Draining, host.InstanceID)
	}
	return request
}

// watchRequest also asks what may fail the rollout.
func (r *runbook) watchRequest(o *op.Op) deploy.ObserveRequest {
	request := r.observeRequest()
	request.FailuresSince = r.FailuresSince
	if !r.hasChecks(o) {
		return request
	}
	if r.Rollout != nil {
		request.Deployment = r.Rollout.ID
	}
	request.Checks = r.Checks.Request(o, r.spec.Region, r.spec.Checks, request.Deployment)
	return request
}

// observe sends any order that is due, or else observes the service.
func (r *runbook) observe(o *op.Op) (state deploy.Observation, err error) {
	if err := r.Shards.Flush(o, hostsStep); err != nil {
		return state, err
	}
	// A person who retries may have fixed what made the tasks fail.
	if r.Resumed && r.Rollout != nil {
		r.FailuresSince = o.Now()
	}
	state, err = op.Watch(o, "look at the service", deploy.ObserveService, r.watchRequest(o))
	if err != nil {
		return state, err
	}
	asRecorded(o, &state)
	if r.hasChecks(o) {
		r.Bake.Add(state, r.Rollout.Begun())
	}
	// The timeout starts again with each of ECS's planned waits, and after it.
	// For an operation that watches, it does with each deployment too.
	wait := *cmp.Or(state.PlannedWait, &observed.Stage{})
	newDeployment := r.spec.Watch && r.Primary != state.Primary().ID
	if r.Resumed || r.PlannedWait != wait || newDeployment {
		o.ResetDeadlines()
	}
	r.PlannedWait = wait
	r.Resumed = false
	r.Primary = state.Primary().ID
	r.FirstSeen = state.FirstSeen
	o.ShowResources(state.Resources)
	return state, nil
}

// WatchesWhileHalted implements op.HaltWatcher.
func (r *runbook) WatchesWhileHalted() bool { return len(r.Hosts) > 0 }

// WhileHalted implements op.HaltWatcher. No host is terminated meanwhile, and one that has recovered goes back in service.
func (r *runbook) WhileHalted(o *op.Op) error {
	state, err := r.observe(o)
	if err != nil {
		return err
	}
	_, err = r.followHosts(o, state, func(host hostDrain) bool {
		// A drain that is halted stands still, and may be what the halt is about.
		if host.Request.Terminate {
			return state.Drains[host.InstanceID].Phase == core.Halted || host.Survived
		}
		return slices.ContainsFunc(state.Silent, func(silent deploy.SilentHost) bool { return silent.HostRef == host.HostRef })
	})
	return err
}

// Control implements op.Runbook. A retry comes here only if it allows more steps.
func (r *runbook) Control(_ *op.Op, signal string, control core.Control) error {
	if signal != core.SignalRetry {
		return op.ErrUnknownControl
	}
	for _, step := range control.Allow {
		if !slices.Contains(config.EscalationSteps(), step) {
			return fmt.Errorf("%.40q is none of %v", step, config.EscalationSteps())
		}
	}
	r.Granted = append(r.Granted, control.Allow...)
	return nil
}

// Resume implements op.Runbook.
func (r *runbook) Resume(halt op.Halt, waiver *core.Waiver) {
	r.Resumed = true
	r.forgetFailures()
	r.Checks.Reset()
	r.Bake = deploy.Bake{Passed: r.Bake.Passed}
	if halt.Step == hostsStep {
		r.resumeHosts(halt.Verdict.Subjects, waiver)
	}
}
