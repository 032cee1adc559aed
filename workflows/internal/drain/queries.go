package drain

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/interlock-ops/interlock/internal/decide"
	"github.com/interlock-ops/interlock/internal/model"
	"github.com/interlock-ops/interlock/workflows/internal/op"
)

func (s *shard) answerQueries(ctx workflow.Context) error {
	return errors.Join(
		workflow.SetQueryHandler(ctx, model.QueryDrains, s.reports),
		workflow.SetQueryHandler(ctx, model.QueryFleetDrains, s.fleetDrains),
		workflow.SetQueryHandler(ctx, model.QueryPoolDrains, s.poolDrains),
		workflow.SetQueryHandler(ctx, model.QuerySpotTrouble, s.spotTrouble),
	)
}

func (s *shard) reports(instanceIDs []string) (reports []model.DrainReport, _ error) {
	for _, id := range instanceIDs {
		if d := s.byID[id]; d != nil {
			reports = append(reports, decide.Report(d, s.Clock))
		}
	}
	return reports, nil
}

func (s *shard) fleetDrains(questions []model.DrainsQuestion) ([][]model.FleetDrain, error) {
	ordered := map[string][]*model.Drain{}
	for _, d := range s.Drains {
		if cause, found := d.Causes.Latest(model.CauseFleet); found {
			ordered[cause.Fleet.Name] = append(ordered[cause.Fleet.Name], d)
		}
	}
	answers := make([][]model.FleetDrain, len(questions))
	for i, question := range questions {
		answers[i] = decide.ForFleet(ordered[question.Fleet], question)
	}
	return answers, nil
}

func (s *shard) poolDrains(pool string) (part model.PoolDrains, _ error) {
	for _, d := range s.Drains {
		if d.Place.Pool == pool && d.Asked {
			if part.Asked = append(part.Asked, d.InstanceID); d.Granted {
				part.Granted = append(part.Granted, d.InstanceID)
			}
		}
	}
	return part, nil
}

// spotTrouble may include some that has run out since the shard last had work.
func (s *shard) spotTrouble() (model.SpotTrouble, error) {
	return decide.SpotTrouble(s.Drains, s.Clock), nil
}

// details is a shard as the Web UI shows it.
func (s *shard) details(now time.Time) string {
	const shown = 30
	var lines []string
	open := 0
	for _, d := range s.Drains {
		if !d.Ended.IsZero() {
			continue
		}
		if open++; open <= shown {
			report := decide.Report(d, now)
			lines = append(lines, fmt.Sprintf("- **%s** %s", report.Phase, op.Escape(report.Verdict.Message)))
		}
	}
	return fmt.Sprintf("## %s\n\nFor any of them: `interlock status drain/%s/INSTANCE`.\n\n%s", model.Count(open, "open drain"), s.Region, strings.Join(lines, "\n"))
}
