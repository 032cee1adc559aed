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
		if !s.Life.Down() && slices.Contains(s.Touched, model.StageDeregister) {
			targets[s.InstanceID] = s.Targets
		}
	}
	hostErrs := d.setHosts(ctx, batch, "ACTIVE", func(i int) bool {
		return batch.Subjects[i].Container.Status != "DRAINING" && slices.Contains(batch.Subjects[i].Touched, model.StageDrainHost)
	})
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
		if pending, waits := decide.Rejoined(s, d.clock(time.Now())); waits && len(targets[s.InstanceID]) > 0 {
			return pending, nil
		}
		result.Evidence = []model.Evidence{{Proof: model.ProofRestored, Detail: detail}}
		return result, nil
	})}, nil
}
