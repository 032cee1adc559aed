package roll

import (
	"context"
	"slices"

	checksreader "github.com/interlock-ops/interlock/activities/internal/checks"
	"github.com/interlock-ops/interlock/activities/internal/failure"
	"github.com/interlock-ops/interlock/activities/internal/gates"
	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/checks"
	"github.com/interlock-ops/interlock/internal/domain/ready"
	"github.com/interlock-ops/interlock/internal/observed"
)

// inspector implements roll.Inspector. It lasts for one poll, whose context it holds.
type inspector struct {
	*Activities
	ctx  context.Context
	spec config.Roll
}

func (inspector) Judge(err error) core.Verdict { return failure.Judge(err) }

func (i inspector) Checks(round string) core.Verdict {
	return checksreader.Read(i.ctx, i.Set, checks.Request{Region: i.spec.Region, Checks: i.spec.Checks, Round: round})
}

func (i inspector) Gates(instances []observed.Instance, asked config.Gates, token string) map[string]core.Verdict {
	judged, err := i.judgeGates(instances, asked, token)
	verdicts := map[string]core.Verdict{}
	for _, instance := range instances {
		if err != nil {
			verdicts[instance.ID] = failure.Judge(err)
			continue
		}
		working := ready.Gate{Proof: core.ProofReady, Verdict: core.Metf("")}
		verdicts[instance.ID] = ready.Judge(instance, append(judged[instance.ID], working), nil).Verdict
	}
	return verdicts
}

func (i inspector) judgeGates(instances []observed.Instance, asked config.Gates, token string) (judged map[string][]ready.Gate, err error) {
	region, judged := i.Account.Region(i.spec.Region), map[string][]ready.Gate{}
	request := ready.InstanceGates(i.spec.Region, "", asked, token)
	if request.Inside.Agent && len(instances) > 0 {
		if judged, err = gates.JudgeInside(i.ctx, i.Set, region, instances, request.Inside); err != nil {
			return nil, err
		}
	}
	if request.Egress == config.EgressNone || len(instances) == 0 {
		return judged, nil
	}

	all := ready.EgressOf(request, instances[0])
	for _, instance := range instances[1:] {
		all.Placements = append(all.Placements, ready.EgressOf(request, instance).Placements...)
	}
	network, err := region.Network(i.ctx, all)
	for _, instance := range instances {
		egress := ready.Gate{Proof: core.ProofEgress, Verdict: ready.Egress(ready.EgressOf(request, instance), network)}
		judged[instance.ID] = slices.Insert(judged[instance.ID], 0, egress)
	}
	return judged, err
}

func (i inspector) Invocation(instanceID, commandID string) (observed.Invocation, error) {
	invocation, err := i.Account.Region(i.spec.Region).Invocation(i.ctx, commandID, instanceID)
	if invocation == nil {
		return observed.Invocation{CommandID: commandID}, err
	}
	return *invocation, err
}

func (i inspector) Commands(instanceID, marker string) (runs []observed.Invocation, err error) {
	ids, err := i.Account.Region(i.spec.Region).AllSent(i.ctx, instanceID, marker)
	if err != nil {
		return nil, err
	}
	for _, id := range ids {
		run, err := i.Invocation(instanceID, id)
		if err != nil {
			return nil, err
		}
		runs = append(runs, run)
	}
	return runs, nil
}
