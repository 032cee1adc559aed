package release

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
)

func deployStep(name string) config.ReleaseStep {
	return config.ReleaseStep{Name: name, Apply: config.Specs{&config.Deploy{Region: "us-east-1", Cluster: "prod", Service: name, TaskDefinition: name + ":2"}}}
}

// answered is the status of an operation that has accepted the release's spec as its first generation.
func answered(phase core.Phase, reason core.Reason) core.Status {
	return core.Status{
		Summary: core.Summary{Phase: phase, Reason: reason}, Generation: 1, ObservedGeneration: 1,
		Requests: []core.Receipt{{ID: "ours", Accepted: true, Generation: 1}}, Revisions: &core.Revisions{Previous: "1", Target: "2"},
	}
}

func started(t *testing.T, record *Record, step config.ReleaseStep) Operation {
	t.Helper()
	_, err := record.Start(step, step.Apply, false, "ours")
	require.NoError(t, err)
	return record.Active[0]
}

func TestOnlyTheSuccessOfItsOwnSpecCompletesAStep(t *testing.T) {
	succeeded := answered(core.Succeeded, core.Deployed)
	unread, refused, superseded := succeeded, succeeded, succeeded
	unread.Requests = nil
	refused.Requests = []core.Receipt{{ID: "ours", Message: "busy"}}
	superseded.Generation, superseded.ObservedGeneration = 2, 2

	for name, test := range map[string]struct {
		status core.Status
		want   State
	}{
		"succeeded":  {succeeded, Succeeded},
		"empty":      {core.Status{Summary: core.Summary{Phase: core.Running}}, Running},
		"unread":     {unread, Interrupted},
		"refused":    {refused, Interrupted},
		"superseded": {superseded, Interrupted},
		"aborted":    {answered(core.Aborted, core.AbortRequested), Interrupted},
		"terminated": {answered(core.Failed, core.WorkflowEnded), Interrupted},
		"failed":     {answered(core.Failed, core.RolledBack), Failed},
	} {
		var record Record
		step := deployStep("web")
		operation := started(t, &record, step).Observed(test.status)
		assert.Equal(t, test.want, operation.State, name)
		record.Observe(Operations{operation})
		assert.Equal(t, test.want == Succeeded, record.IsDone(step), name)
		assert.Equal(t, operation.Accepted && name != "superseded", len(record.Deploys) == 1, name)
	}
}

func TestAnApprovalHoldsOnlyForTheSpecThatWasApproved(t *testing.T) {
	approval := config.ReleaseStep{Name: "go", Approve: &config.Approval{}}
	spec := config.Release{Version: "1", Steps: []config.ReleaseStep{approval, deployStep("web")}}
	record := Record{}.For(spec)
	record.Done = []Done{{Key: record.GateKey(approval)}}
	assert.True(t, record.For(spec).IsDone(approval))

	changed := config.Release{Version: "1", Steps: []config.ReleaseStep{approval, deployStep("api")}}
	assert.False(t, record.For(changed).IsDone(approval))

	_, err := record.StartUndoing("ours")
	require.NoError(t, err)
	assert.False(t, record.For(spec).IsDone(approval), "after a rollback")
}

func TestARollbackGoesWaveByWaveAndStopsAtOneThatFails(t *testing.T) {
	var record Record
	for _, name := range []string{"db", "api", "web"} {
		record.Observe(Operations{started(t, &record, deployStep(name)).Observed(answered(core.Succeeded, core.Deployed))})
	}
	record.End(Ending{Rollback: true})
	undo := func(outcome core.Phase) (ids []string) {
		_, err := record.StartUndoing("ours")
		require.NoError(t, err)
		ids = record.Active.IDs()
		if len(ids) > 0 {
			record.Observe(Operations{record.Active[0].Observed(answered(outcome, ""))})
		}
		return ids
	}
	assert.Equal(t, []string{"deploy/us-east-1/prod/web"}, undo(core.Succeeded))
	assert.Equal(t, []string{"deploy/us-east-1/prod/api"}, undo(core.Failed))
	assert.Empty(t, undo(core.Succeeded))
	outcome := record.Conclude(true)
	assert.Equal(t, RollbackFailed, outcome.Reason)
	assert.Contains(t, outcome.Message, "`: db, api")

	record.End(Ending{Rollback: true})
	assert.Equal(t, []string{"deploy/us-east-1/prod/api"}, undo(core.Succeeded), "another rollback tries it again")
}

func TestARecordNeverGoesBack(t *testing.T) {
	saved := Record{Seq: 5, Version: "2"}
	assert.True(t, Record{Seq: 6, Version: "3"}.Follows(saved))
	assert.True(t, saved.Follows(saved))
	assert.False(t, Record{Seq: 5, Version: "1"}.Follows(saved))
	assert.False(t, Record{Seq: 4, Version: "2"}.Follows(saved))
}

func TestAMigrationWhoseOutcomeIsUnknownIsNoSafePoint(t *testing.T) {
	halted := Operation{Kind: config.KindMigration, State: Halted, Reason: core.MigrationFailed}
	assert.True(t, Obsolete(halted))
	halted.Reason = core.OutcomeUnknown
	assert.False(t, Obsolete(halted))
}
