package activities

import (
	"context"
	"time"

	"github.com/interlock-ops/interlock/activities/internal/cloud"
	"github.com/interlock-ops/interlock/activities/internal/poll"
	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/decide"
	"github.com/interlock-ops/interlock/internal/model"
)

// Gates see whether what an operation depends on is working.
type Gates struct{ *outside }

// AwaitEgress judges whether instances would have their way out.
func (g *Gates) AwaitEgress(ctx context.Context, wait model.Wait[model.EgressQuestion]) (model.Verdict, error) {
	if wait.For.Egress == config.EgressNone {
		return model.Metf("no egress is asked for"), nil
	}
	return poll.ForChange(ctx, g.pace(wait.Idle), wait, func(time.Time) (model.Verdict, error) {
		network, err := g.account.Region(wait.For.Region).Network(ctx, wait.For)
		if err != nil {
			return model.Verdict{}, err
		}
		return decide.Egress(wait.For, network), nil
	})
}

// AwaitInstance judges all the gates that EC2 shows at once, so that a hopeless one is not hidden behind one that is
// merely shut. Nothing is sent to the instance until those are passed.
func (g *Gates) AwaitInstance(ctx context.Context, wait model.Wait[model.InstanceQuestion]) (model.Readiness, error) {
	question := decide.LessWaived(wait.For)
	return poll.ForChange(ctx, g.pace(wait.Idle), wait, func(time.Time) (model.Readiness, error) { return g.readiness(ctx, question) })
}

func (g *Gates) readiness(ctx context.Context, question model.InstanceQuestion) (none model.Readiness, err error) {
	region := g.account.Region(question.Region)
	listed, err := region.Candidates(ctx, question.InstanceID, question.Tags)
	instance, picked := decide.Picked(question, listed)
	if err != nil || picked.State != model.Met {
		return model.Readiness{Verdict: picked}, err
	}
	checked := []model.Instance{instance}
	if err := region.AddChecks(ctx, checked); err != nil {
		return none, err
	}
	gates := []decide.Gate{{Proof: model.ProofReady, Verdict: decide.Working(checked[0], question.VolumeIDs)}}

	var network model.Network
	if question.Egress != config.EgressNone && !instance.Gone() {
		egress := decide.EgressOf(question, instance)
		if network, err = region.Network(ctx, egress); err != nil {
			return none, err
		}
		gates = append(gates, decide.Gate{Proof: model.ProofEgress, Verdict: decide.Egress(egress, network)})
	}
	if readiness := decide.Readiness(instance, gates, question.Waivers); readiness.State != model.Met || !question.Inside.Agent {
		return readiness, nil
	}
	inside, err := g.lookInside(ctx, region, checked, question.Inside)
	for _, gate := range inside[instance.ID] {
		gate.Verdict = decide.BlameNAT(gate.Verdict, instance, network)
		gates = append(gates, gate)
	}
	return decide.Readiness(instance, gates, question.Waivers), err
}

// lookInside judges, for each instance, the gates that need its agent.
func (o *outside) lookInside(ctx context.Context, region *cloud.Region, instances []model.Instance, asked model.InsideGates) (map[string][]decide.Gate, error) {
	const pollsPerProbe = 5
	if err := model.Forbidden(o.settings.Limits.Commands(asked.Probes)); err != nil {
		return nil, err
	}
	ids := make([]string, len(instances))
	for i, instance := range instances {
		ids[i] = instance.ID
	}
	pings, err := region.Agents(ctx, ids)
	if err != nil {
		return nil, err
	}
	gates := map[string][]decide.Gate{}
	var probed []model.Instance
	for _, instance := range instances {
		online := decide.AgentOnline(instance.ID, pings[instance.ID])
		gates[instance.ID] = []decide.Gate{{Proof: model.ProofAgent, Verdict: online}}
		switch verdict, needed := decide.NeedsProbe(instance, asked); {
		case verdict.State != model.Met:
			gates[instance.ID] = append(gates[instance.ID], decide.Gate{Proof: model.ProofCloudInit, Verdict: verdict})
		case needed && online.State == model.Met:
			probed = append(probed, instance)
		}
	}
	probes, err := region.Probe(ctx, probed, asked, pollsPerProbe*o.settings.Poll.Active)
	for _, instance := range probed {
		gate := decide.Gate{Proof: model.ProofProbes, Verdict: decide.Probed(instance, asked, probes[instance.ID])}
		if len(asked.Probes) == 0 {
			gate.Proof = model.ProofCloudInit
		}
		gates[instance.ID] = append(gates[instance.ID], gate)
	}
	return gates, err
}
