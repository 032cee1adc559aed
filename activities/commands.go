package activities

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/interlock-ops/interlock/activities/internal/cloud"
	"github.com/interlock-ops/interlock/activities/internal/script"
	"github.com/interlock-ops/interlock/internal/decide"
	"github.com/interlock-ops/interlock/internal/model"
)

// SendDrainCommands starts the user's commands on the instances.
func (d *Drains) SendDrainCommands(ctx context.Context, wait stageWait) (model.StageResults, error) {
	batch, region, now := wait.For, d.account.Region(wait.For.Region), time.Now()
	permits, unsent := d.permit(ctx, batch, now), make([]bool, len(batch.Subjects))
	results := each(batch.Subjects, func(i int, s model.Subject) (result model.StageResult, err error) {
		if result = permits[i]; !result.Passed() {
			return result, nil
		}
		if _, needless := decide.NeedsNoCommands(s, s.Policy(batch.Pools).Commands, cmp.Or(result.Life, s.Life), now); needless {
			return result, nil
		}
		if result.CommandID = s.CommandID; s.CommandID == "" && slices.Contains(s.Touched, model.StageSend) {
			result.CommandID, err = region.Sent(ctx, s.InstanceID, s.Marker)
			err = unreachable(err, s.InstanceID)
		}
		if s.CommandID == "" && result.CommandID != "" {
			result.Script = model.Digest(s.Policy(batch.Pools).Commands)
		}
		if result.CommandID == "" && err == nil {
			err = model.Forbidden(d.settings.Limits.Commands(s.Policy(batch.Pools).Commands))
		}
		result.Acted, unsent[i] = result.CommandID != "", result.CommandID == "" && err == nil
		return result, err
	})

	// Instances that get the same script share a call.
	receivers := map[cloud.Script][]string{}
	for i, s := range batch.Subjects {
		if policy := s.Policy(batch.Pools); unsent[i] {
			wrapped := cloud.Script{Text: script.Wrap(policy.Commands, s.Place.Windows), Timeout: time.Duration(policy.Timeout), Windows: s.Place.Windows, Marker: s.Marker}
			receivers[wrapped] = append(receivers[wrapped], s.InstanceID)
		}
	}
	for wrapped, ids := range receivers {
		commandIDs, errs := region.Send(ctx, ids, wrapped)
		for i, s := range batch.Subjects {
			if err, sent := errs[s.InstanceID]; sent {
				results[i].CommandID, results[i].Script = commandIDs[s.InstanceID], model.Digest(s.Policy(batch.Pools).Commands)
				acted(&results[i], unreachable(err, s.InstanceID))
			}
		}
	}
	return model.StageResults{Results: results}, nil
}

func unreachable(err error, instanceID string) error {
	if !cloud.IsUnreachable(err) {
		return err
	}
	return model.Pendingf(model.AgentUnreachable, "SSM cannot reach the agent on %s, so drain.commands have not run", instanceID).
		WithRemedy(decide.AgentRemedy, model.ProofDrained).Err()
}

// AwaitDrainCommands waits for the commands to succeed.
func (d *Drains) AwaitDrainCommands(ctx context.Context, wait stageWait) (model.StageResults, error) {
	return watch(ctx, d.pace(wait.Idle), wait, func(time.Time) ([]model.StageResult, error) {
		return each(wait.For.Subjects, func(_ int, s model.Subject) (model.StageResult, error) { return d.drained(ctx, wait.For, s) }), nil
	})
}

func (d *Drains) drained(ctx context.Context, batch model.DrainBatch, s model.Subject) (result model.StageResult, err error) {
	commands, region, now := s.Policy(batch.Pools).Commands, d.account.Region(batch.Region), time.Now()
	if _, waived := s.Waiver(model.ProofDrained); waived || len(commands) == 0 || s.CommandID == "" {
		return decide.Drained(s, commands, s.Life, nil, now), nil
	}
	judgeRun := func(commandID string) (model.StageResult, error) {
		run := s
		run.CommandID = commandID
		invocation, err := region.Invocation(ctx, commandID, s.InstanceID)
		if err != nil {
			return model.StageResult{}, err
		}
		return decide.Drained(run, commands, s.Life, invocation, now), nil
	}
	if result, err = judgeRun(s.CommandID); !result.Passed() || s.SendUnanswered.IsZero() || s.Life.Down() {
		return result, err
	}

	// A second run must not be cut short either.
	copies, err := region.AllSent(ctx, s.InstanceID, s.Marker)
	if err != nil {
		return model.StageResult{}, err
	}
	if listed := decide.AllCopiesListed(s, copies, d.clock(now)); !listed.Passed() {
		return listed, nil
	}
	for _, commandID := range slices.DeleteFunc(copies, func(id string) bool { return id == s.CommandID }) {
		if other, err := judgeRun(commandID); !other.Passed() {
			return other, err
		}
	}
	return result, nil
}
