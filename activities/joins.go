package activities

import (
	"context"
	"errors"
	"time"

	"github.com/interlock-ops/interlock/internal/decide"
	"github.com/interlock-ops/interlock/internal/model"
)

// WatchJoins tells when new instances join an ECS cluster or a target group that their drains did not find them in.
func (d *Drains) WatchJoins(ctx context.Context, wait stageWait) (model.StageResults, error) {
	batch := wait.For
	var unhosted []string
	for _, s := range batch.Subjects {
		if s.Container == nil {
			unhosted = append(unhosted, s.InstanceID)
		}
	}
	return watch(ctx, d.pace(true), wait, func(since time.Time) ([]model.StageResult, error) {
		hosts, hostsErr := d.containersOf(ctx, batch.Region, unhosted, since)
		targets, _, targetsErr := d.searchTargets(ctx, batch, since)
		return each(batch.Subjects, func(_ int, s model.Subject) (model.StageResult, error) {
			var host *model.ContainerHost
			if found, joined := hosts[s.InstanceID]; joined {
				host = &found
			}
			// What one source shows is acted on, even if the other cannot be read.
			result := decide.Joined(s, host, targets[s.InstanceID], since)
			if result.Verdict.State == model.Moot {
				return result, nil
			}
			return result, errors.Join(hostsErr, targetsErr)
		}), nil
	})
}
