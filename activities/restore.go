package activities

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/interlock-ops/interlock/internal/decide"
	"github.com/interlock-ops/interlock/internal/model"
)

// RestoreInstances puts instances back in service, as far as their drains took them out.
func (d *Drains) RestoreInstances(ctx context.Context, wait stageWait) (model.StageResults, error) {
	batch, targets := wait.For, map[string][]model.Registration{}
	for _, s := range batch.Subjects {
		if !s.Restored && leftTargetGroups(s) {
			targets[s.InstanceID] = s.Targets
		}
	}
	clock := d.clock(time.Now())
	hostErrs := d.setHosts(ctx, batch, "ACTIVE", func(i int) bool { return !batch.Subjects[i].Restored && leftECS(batch.Subjects[i]) })
	targetErrs, clusterErr := d.account.Region(batch.Region).Register(ctx, targets), d.awaitCluster(ctx)
	return model.StageResults{Results: each(batch.Subjects, func(_ int, s model.Subject) (model.StageResult, error) {
		result, detail := passed(), "its node, ECS host and target groups are as they were"
		if s.Life.Down() && len(s.Targets) > 0 {
			detail += ", but for the target groups, which take no instance that is " + s.Life.State
		}
		if slices.Contains(s.Touched, model.StageSend) {
			detail += "; what drain.commands did is not undone"
		}
		nodeErr := d.uncordon(ctx, s)
		if slices.Contains(s.Touched, model.StageCordon) {
			nodeErr = cmp.Or(clusterErr, nodeErr)
		}
		if err := cmp.Or(nodeErr, hostErrs[s.InstanceID], targetErrs[s.InstanceID]); err != nil {
			return result, err
		}
		if pending, waits := decide.Rejoined(s, clock); waits && (leftECS(s) || leftTargetGroups(s)) {
			return pending, nil
		}
		result.Evidence = []model.Evidence{{Proof: model.ProofRestored, Detail: detail}}
		return result, nil
	})}, nil
}

// leftECS reports whether the drain, and nobody before it, may have set the instance to DRAINING.
func leftECS(s model.Subject) bool {
	return s.Container != nil && s.Container.Status != "DRAINING" && slices.Contains(s.Touched, model.StageDrainHost)
}

// leftTargetGroups reports whether the drain may have deregistered an instance that can be registered again.
func leftTargetGroups(s model.Subject) bool {
	return len(s.Targets) > 0 && !s.Life.Down() && slices.Contains(s.Touched, model.StageDeregister)
}
