package deploy

import (
	"slices"
	"time"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/decide"
	"github.com/interlock-ops/interlock/internal/model"
	"github.com/interlock-ops/interlock/workflows/internal/op"
)

// rescue takes the next step against stuck tasks and lost hosts. With none due, it returns when one
// may be, and a word on the hosts that are being drained.
func (r *Runbook) rescue(o *op.Op, survey model.ServiceSurvey, allowed []config.Rung) (wake time.Time, hosts string, err error) {
	const step = "clear the stuck tasks"
	r.Efforts = slices.DeleteFunc(r.Efforts, func(e model.Effort) bool {
		return !slices.ContainsFunc(survey.Stuck, func(t model.StuckTask) bool { return t.ARN == e.Task })
	})
	// By the survey's time, so that a rung has failed only if a look after its time shows that.
	next := decide.Escalate(r.spec.ID(), survey, r.Efforts, allowed, survey.At)
	if next.Rung != "" {
		return wake, "", r.useRung(o, next)
	}
	drained, err := r.tendHosts(o, survey, next.Hosts)
	if err != nil {
		return wake, "", err
	}
	if drained.State == model.Blocked {
		return wake, "", o.Expect(hostsStep, drained, 0)
	}
	return next.Wake, drained.Message, o.Expect(step, next.Verdict, 0)
}

func (r *Runbook) useRung(o *op.Op, next decide.Escalation) error {
	order := model.RungOrder{ServiceQuestion: r.question(), Rung: next.Rung}
	for _, task := range next.Tasks {
		order.Tasks = append(order.Tasks, task.ARN)
	}
	if err := op.Destroy(o, "use the rung "+string(next.Rung), services.UseRung, order); err != nil {
		return err
	}
	for _, task := range next.Tasks {
		effort := decide.EffortOn(r.Efforts, task.ARN)
		effort.Tried, effort.Until = append(effort.Tried, next.Rung), o.Now().Add(time.Duration(r.spec.Stuck.Margin))
		// These give the containers their stop signal, perhaps for the first time.
		if next.Rung != config.RungStopTask {
			effort.Until = effort.Until.Add(task.StopTimeout)
		}
		r.Efforts = append(slices.DeleteFunc(r.Efforts, func(e model.Effort) bool { return e.Task == task.ARN }), effort)
	}
	return op.ErrAgain
}
