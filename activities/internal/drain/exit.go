package drain

import (
	"context"
	"time"

	"github.com/interlock-ops/interlock/activities/internal/fence"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/drain"
	"github.com/interlock-ops/interlock/internal/observed"
)

// This file is for the instances that leave through their Auto Scaling group, as a roll's do.

// proveExits adds to each result that has passed the proof that the group can do without the instance.
// It returns the group that each such proof rests on, by the instance's place in the batch.
func (a *Activities) proveExits(ctx context.Context, batch drain.Batch, results []drain.Result, asks func(drain.Instance) bool) map[int]observed.Group {
	leaving, places := where(batch, func(i int, in drain.Instance) bool { return results[i].Passed() && in.Exit() != nil && asks(in) })
	region, since := a.Account.Region(batch.Region), time.Now()
	groupOf := onceEach(func(name string) (observed.Group, error) { return region.Group(ctx, name, since) })
	successorsIn := onceEach(func(group string) (map[string]observed.Instance, error) {
		return a.successors(ctx, leaving, group, since)
	})

	proofs := each(leaving, func(_ int, in drain.Instance) (drain.Result, error) {
		exit := in.Exit()
		group, err := groupOf(exit.Group)
		if err != nil {
			return drain.Result{}, err
		}
		successors, err := successorsIn(exit.Group)
		return drain.MayExit(in, group, successors[exit.Successor]), err
	})

	groups := map[int]observed.Group{}
	for n, proof := range proofs {
		result := &results[places[n]]
		result.Verdict, result.Again = proof.Verdict, proof.Again
		result.Evidence = append(result.Evidence, proof.Evidence...)
		if proof.Passed() {
			groups[places[n]], _ = groupOf(leaving.Instances[n].Exit().Group) // The proof has read it.
		}
	}
	return groups
}

// successors reads those that a batch names in one group, with their status checks and faults.
func (a *Activities) successors(ctx context.Context, batch drain.Batch, group string, since time.Time) (map[string]observed.Instance, error) {
	var ids []string
	var roles observed.Roles
	for _, in := range batch.Instances {
		if exit := in.Exit(); exit.Group == group && exit.Successor != "" {
			ids, roles = append(ids, exit.Successor), roles.With(exit.Roles)
		}
	}
	region := a.Account.Region(batch.Region)
	listed, err := region.InstancesSince(ctx, ids, since)
	if err != nil {
		return nil, err
	}
	var instances []observed.Instance
	for _, instance := range listed {
		instances = append(instances, instance)
	}
	if err := region.AddChecks(ctx, instances); err != nil {
		return nil, err
	}
	faults, err := serving{a}.Faults(ctx, batch.Region, roles, instances, since)
	successors := map[string]observed.Instance{}
	for _, instance := range instances {
		instance.Fault = faults[instance.ID]
		successors[instance.ID] = instance
	}
	return successors, err
}

// terminateInGroups terminates each such instance whose other proofs have passed, if its group can do without it.
func (a *Activities) terminateInGroups(ctx context.Context, batch drain.Batch, results []drain.Result) {
	groups := a.proveExits(ctx, batch, results, func(drain.Instance) bool { return true })
	shrunk := map[string]int{}
	for i, in := range batch.Instances {
		group, proven := groups[i]
		if !proven {
			continue
		}
		exit, result := in.Exit(), &results[i]
		switch {
		case drain.Exited(in, group):
		case exit.Shrink && group.Desired-shrunk[exit.Group] <= exit.Size:
			result.Verdict = core.Pendingf(core.Changing, "%s has no more instances to spare, so %s waits for its roll to look again", exit.Group, in.ID)
		default:
			alone := drain.Batch{Region: batch.Region, Instances: []drain.Instance{in}}
			noteCall(result, a.Account.Region(batch.Region).TerminateInGroup(fence.Also(ctx, a.whileUnpaused(alone)), in.ID, exit.Shrink))
		}
		if result.Acted && exit.Shrink {
			shrunk[exit.Group]++
		}
		if result.Acted && !result.Passed() {
			// The next attempt has to see what this one did.
			result.Again = a.Settings.AWS.ConsistencyWindow
		}
		result.Served.Spared = (result.Acted || result.Passed()) && (exit.Shrink || exit.Successor != "")
	}
}
