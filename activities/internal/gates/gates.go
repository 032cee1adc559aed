// Package gates has the activities that wait until an instance or a network is ready.
// The rules are in internal/domain/ready.
package gates

import (
	"context"
	"time"

	"go.temporal.io/sdk/worker"

	"github.com/interlock-ops/interlock/activities/internal/clients"
	"github.com/interlock-ops/interlock/activities/internal/cloud"
	"github.com/interlock-ops/interlock/activities/internal/poll"
	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/ready"
	"github.com/interlock-ops/interlock/internal/observed"
)

// Gates has the activities that wait for gates.
type Gates struct{ *clients.Set }

// New makes no call.
func New(set *clients.Set) clients.Kind { return &Gates{set} }

// Register implements clients.Kind.
func (g *Gates) Register(registry worker.ActivityRegistry) {
	clients.Serve(registry, ready.AwaitEgress, g.AwaitEgress)
	clients.Serve(registry, ready.AwaitInstance, g.AwaitInstance)
}

// AwaitEgress judges whether instances would have egress.
func (g *Gates) AwaitEgress(ctx context.Context, wait core.Wait[ready.EgressRequest]) (core.Verdict, error) {
	if wait.For.Egress == config.EgressNone {
		return core.Metf("no egress is asked for"), nil
	}
	return poll.ForChange(ctx, g.Pace(wait.Idle), wait, func(time.Time) (core.Verdict, error) {
		network, err := g.Account.Region(wait.For.Region).Network(ctx, wait.For)
		if err != nil {
			return core.Verdict{}, err
		}
		return ready.Egress(wait.For, network), nil
	})
}

// AwaitInstance judges all the gates that EC2 shows at once, so that a hopeless one is not hidden behind one that is
// merely shut. Nothing is sent to the instance until those are passed.
func (g *Gates) AwaitInstance(ctx context.Context, wait core.Wait[ready.InstanceRequest]) (ready.Readiness, error) {
	request := ready.LessWaived(wait.For)
	return poll.ForChange(ctx, g.Pace(wait.Idle), wait, func(since time.Time) (ready.Readiness, error) { return g.readiness(ctx, request, since) })
}

func (g *Gates) readiness(ctx context.Context, request ready.InstanceRequest, since time.Time) (none ready.Readiness, err error) {
	region := g.Account.Region(request.Region)
	listed, err := region.Candidates(ctx, request.InstanceID, request.Tags)
	instance, picked := ready.Picked(request, listed)
	if err != nil || picked.State != core.Met {
		return ready.Readiness{Verdict: picked}, err
	}
	checked := []observed.Instance{instance}
	if err := region.AddChecks(ctx, checked); err != nil {
		return none, err
	}
	gates := []ready.Gate{{Proof: core.ProofReady, Verdict: ready.Working(checked[0], request.VolumeIDs)}}

	var network observed.Network
	if request.Egress != config.EgressNone && !instance.Gone() {
		egress := ready.EgressOf(request, instance)
		if network, err = region.Network(ctx, egress); err != nil {
			return none, err
		}
		gates = append(gates, ready.Gate{Proof: core.ProofEgress, Verdict: ready.Egress(egress, network)})
	}
	if readiness := ready.Judge(instance, gates, request.Waivers); readiness.State != core.Met {
		return readiness, nil
	}
	if request.Inside.Agent {
		inside, err := JudgeInside(ctx, g.Set, region, checked, request.Inside)
		if err != nil {
			return none, err
		}
		for _, gate := range inside[instance.ID] {
			gate.Verdict = ready.BlameNAT(gate.Verdict, instance, network)
			gates = append(gates, gate)
		}
	}
	if request.Serving {
		serves, err := g.Serving.Judge(ctx, request.Region, instance, since)
		if err != nil {
			return none, err
		}
		gates = append(gates, ready.Gate{Proof: core.ProofServing, Verdict: serves})
	}
	return ready.Judge(instance, gates, request.Waivers), nil
}

// JudgeInside judges, for each instance, the gates that need its agent.
func JudgeInside(ctx context.Context, set *clients.Set, region *cloud.Region, instances []observed.Instance, asked ready.InsideGates) (map[string][]ready.Gate, error) {
	const pollsPerProbe = 5
	if err := core.Forbidden(set.Settings.Limits.Commands(asked.Probes)); err != nil {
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
	gates := map[string][]ready.Gate{}
	var probed []observed.Instance
	for _, instance := range instances {
		online := ready.AgentOnline(instance.ID, pings[instance.ID])
		gates[instance.ID] = []ready.Gate{{Proof: core.ProofAgent, Verdict: online}}
		switch verdict, needed := ready.NeedsProbe(instance, asked); {
		case verdict.State != core.Met:
			gates[instance.ID] = append(gates[instance.ID], ready.Gate{Proof: core.ProofCloudInit, Verdict: verdict})
		case needed && online.State == core.Met:
			probed = append(probed, instance)
		}
	}
	probes, err := region.Probe(ctx, probed, asked, pollsPerProbe*set.Settings.Poll.Active)
	for _, instance := range probed {
		gate := ready.Gate{Proof: core.ProofProbes, Verdict: ready.Probed(instance, asked, probes[instance.ID])}
		if len(asked.Probes) == 0 {
			gate.Proof = core.ProofCloudInit
		}
		gates[instance.ID] = append(gates[instance.ID], gate)
	}
	return gates, err
}
