package workflows

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/interlock-ops/interlock/activities"
	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/decide"
	"github.com/interlock-ops/interlock/internal/model"
	"github.com/interlock-ops/interlock/workflows/internal/fleet"
	"github.com/interlock-ops/interlock/workflows/internal/op"
)

// The workflows in this file only read. They are workflows because only the
// worker has credentials.

func (w workflows) plan(ctx workflow.Context, input json.RawMessage) (model.Plan, error) {
	spec, err := config.Parse(input, "", w.host.Region)
	if err != nil {
		return model.Plan{}, err
	}
	plan := model.NewPlan(spec.ID())
	if forbidden, is := errors.AsType[*model.Problem](model.Forbidden(op.Objection(ctx, w.host, spec))); is {
		plan.Halts = &forbidden.Verdict
		return plan, nil
	}
	switch spec := spec.(type) {
	case *config.Fleet:
		err = planFleet(ctx, &plan, spec)
	case *config.Drain:
		return op.Try(ctx, "look at the instance", drains.PlanDrain, *spec)
	case *config.ScaleDown:
		set, err := op.Try(ctx, "look at the StatefulSet", sets.SurveySet, model.Wait[config.ScaleDown]{For: *spec})
		return decide.PlanScaleDown(*spec, set), err
	case *config.Deploy:
		question := decide.AboutService(*spec)
		survey, err := op.Try(ctx, "look at the service", services.SurveyService, model.Wait[model.ServiceQuestion]{For: question})
		return decide.PlanDeploy(*spec, survey), err
	case *config.Migration:
		err = planMigration(ctx, &plan, *spec)
	case *config.Ready:
		if spec.InstanceID != "" {
			err = planGates(ctx, &plan, decide.InstanceGates(spec.Region, spec.InstanceID, spec.Ready, ""))
		} else {
			err = planEgress(ctx, &plan, subnetEgress(spec))
		}
	default:
		err = fmt.Errorf("there is no plan for a %s", spec.Kind())
	}
	return plan, err
}

func planFleet(ctx workflow.Context, plan *model.Plan, spec *config.Fleet) error {
	record, err := op.Try(ctx, "read the operation's record", operations.ReadFleetRecord, fleet.Name(spec))
	if err != nil {
		return err
	}
	record.Declare(spec)
	record.Destroying = false
	question := fleet.Question(spec, record)
	question.Inside = model.InsideGates{} // A plan runs nothing on an instance.
	survey, err := op.Try(ctx, "look at the fleet", fleets.SurveyFleet, model.Wait[model.FleetQuestion]{For: question})
	if err != nil {
		return err
	}
	marks, err := op.Try(ctx, "look for interrupted capacity", drains.ReadSpotMarks, spec.Region)
	if err != nil {
		return err
	}
	for _, mark := range marks {
		plan.Sees = append(plan.Sees, fmt.Sprintf("spot %s in %s was just interrupted, and is marked unavailable until %s", mark.Type, mark.Zone, mark.Until.Format(time.RFC3339)))
	}
	adopted, err := fleet.Adoptions(ctx, spec, record, survey)
	if problem, stops := errors.AsType[*model.Problem](err); stops {
		plan.Halts = &problem.Verdict
		return nil
	}
	if err != nil {
		return err
	}
	if decide.PlanFleet(plan, question, survey, adopted) {
		return planEgress(ctx, plan, fleet.Egress(spec, survey.Pins))
	}
	return nil
}

func planMigration(ctx workflow.Context, plan *model.Plan, spec config.Migration) error {
	question := decide.AboutVersion(spec)
	survey, err := op.Try(ctx, "read the ledger", migrations.SurveyMigration, model.Wait[model.MigrationQuestion]{For: question})
	if err != nil || !decide.PlanMigration(plan, spec, survey) {
		return err
	}
	return planGates(ctx, plan, decide.MigrationGates(spec, ""))
}

func planGates(ctx workflow.Context, plan *model.Plan, question model.InstanceQuestion) error {
	if inside := &question.Inside; inside.CloudInit != "" || len(inside.Probes) > 0 {
		inside.CloudInit, inside.Probes = "", nil
		plan.Sees = append(plan.Sees, "cloud-init and the probes are not checked, since a plan runs nothing on an instance")
	}
	return planWait(ctx, plan, "look at the instance", gates.AwaitInstance, question)
}

func planEgress(ctx workflow.Context, plan *model.Plan, question model.EgressQuestion) error {
	return planWait(ctx, plan, "look at the egress", gates.AwaitEgress, question)
}

func planWait[Q any, R model.Judged](ctx workflow.Context, plan *model.Plan, summary string, activity op.Activity[model.Wait[Q], R], question Q) error {
	result, err := op.Try(ctx, summary, activity, model.Wait[Q]{For: question})
	if err != nil {
		return err
	}
	verdict := result.Judgement()
	plan.Sees = append(plan.Sees, verdict.Message)
	if verdict.State != model.Met {
		plan.Halts = cmp.Or(plan.Halts, &verdict)
	}
	return nil
}

var doctor *activities.Doctor

func (w workflows) examine(ctx workflow.Context, region string) ([]model.Check, error) {
	attributes := model.Check{Name: "Search attributes", Result: model.CheckPassed, Detail: "registered"}
	if !w.host.SearchAttributes {
		attributes.Result, attributes.Detail = model.CheckSkipped, "the worker could not register them, so the Web UI cannot filter by phase"
	}
	cluster, err := op.Try(ctx, "examine Kubernetes", doctor.ExamineKubernetes, struct{}{})
	if err != nil {
		return nil, err
	}
	checks := append([]model.Check{attributes}, cluster...)
	switch region = cmp.Or(region, w.host.Region); {
	case region != "":
		more, err := op.Try(ctx, "examine AWS", doctor.ExamineAWS, region)
		return append(checks, more...), err
	case cluster[0].Result == model.CheckSkipped:
		return append(checks, model.Check{Name: "AWS", Result: model.CheckFailed, Detail: "no region is known; give --region, or set AWS_REGION"}), nil
	default:
		return append(checks, model.Check{Name: "AWS", Result: model.CheckSkipped, Detail: "no region is known, so the worker serves only Kubernetes"}), nil
	}
}

func findFleets(ctx workflow.Context, name model.FleetName) (model.Verdict, error) {
	return op.Try(ctx, "look for unrecorded fleets", fleets.FindUnrecorded, name)
}
