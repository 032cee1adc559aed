package decide

import (
	"cmp"
	"fmt"
	"time"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/model"
)

// DrainSurvey is what was read in order to plan a Drain. Only Admitted is set for an instance that has no place.
type DrainSurvey struct {
	Admitted  model.StageResult
	Subject   model.Subject
	Policy    config.DrainPolicy
	Permitted model.Verdict
	Node      *model.Node
	Container *model.ContainerHost
	Targets   []model.Registration
}

// PlanDrain says what applying a Drain spec would do.
func PlanDrain(spec config.Drain, seen DrainSurvey, now time.Time) model.Plan {
	plan := model.NewPlan(spec.ID())
	s := seen.Subject
	switch {
	case seen.Admitted.Life.State == model.StateUnknown:
		plan.Halts = new(model.Blockedf(model.InstanceNotFound, "EC2 knows no instance %s", spec.InstanceID))
		return plan
	case seen.Admitted.Place == nil:
		plan.Halts = &seen.Admitted.Verdict
		return plan
	}
	plan.Sees = append(plan.Sees, fmt.Sprintf("%s is %s, in %s", s.InstanceID, s.Life.State, cmp.Or(s.Place.Pool, "no pool")))
	if s.Life.Gone() || spec.Follow {
		return plan
	}
	for _, verdict := range []model.Verdict{seen.Permitted, noNodeVerdict(s, seen.Node, now), HostFound(s, seen.Container, now).Verdict} {
		if verdict.State != model.Met {
			plan.Halts = cmp.Or(plan.Halts, &verdict)
		}
	}
	change := func(format string, args ...any) {
		plan.Changes = append(plan.Changes, model.Change{Action: fmt.Sprintf(format, args...), Proofs: []model.Proof{model.ProofUnprotected, model.ProofWithinBudget}})
	}
	if seen.Node != nil {
		change("cordon %s, and evict %s", seen.Node.Name, model.Count(len(leaving(seen.Node)), "pod"))
	}
	if seen.Container != nil {
		change("set it DRAINING in %s, and wait for %s", seen.Container.Cluster, model.Count(seen.Container.Running, "task"))
	}
	for _, target := range seen.Targets {
		change("deregister port %d from %s", target.Port, groupName(target.Group))
	}
	if n := len(seen.Policy.Commands); n > 0 {
		change("run %s through SSM", model.Count(n, "command"))
	}
	if spec.Then == config.ThenTerminate {
		plan.Changes = append(plan.Changes, model.Change{Action: "terminate " + s.InstanceID, Destroys: true, Proofs: drainProofs[1:]})
	}
	return plan
}

func noNodeVerdict(s model.Subject, node *model.Node, now time.Time) model.Verdict {
	if node != nil {
		return model.Metf("")
	}
	return noNode(s, now).Verdict
}
