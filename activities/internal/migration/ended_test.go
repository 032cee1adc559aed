package migration

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/domain/migration"
	"github.com/interlock-ops/interlock/internal/sandbox"
)

const cause = "no such table"

// runCommandToItsEnd has the cause come too late in the output for a listing to hold it.
func runCommandToItsEnd(t *testing.T, exitCode int) migrating {
	t.Helper()
	m := newMigrating(t)
	m.cloud.OnCommand(func(sandbox.Command) sandbox.Result {
		return sandbox.Result{ExitCode: exitCode, Stdout: strings.Repeat("progress\n", 1000), Stderr: cause}
	})
	m.run(t)
	return m
}

func failedCommand(t *testing.T) migrating {
	t.Helper()
	m := runCommandToItsEnd(t, 1)
	m.recordOutcome(t)
	return m
}

func failedTask(t *testing.T) migrating {
	t.Helper()
	m := newTaskMigrating(t)
	m.tasksDo(sandbox.TaskResult{ExitCode: 1, Log: []string{cause}})
	m.startTask(t)
	m.recordOutcome(t)
	return m
}

func (m migrating) recordOutcome(t *testing.T) {
	t.Helper()
	state, err := m.observe(t)
	require.NoError(t, err)
	outcome, verdict := migration.RunOutcome(*state.Open, state.Run)
	require.NotNil(t, outcome, verdict.Message)
	_, err = m.RecordOutcome(t.Context(), migration.OutcomeRequest{Ledger: migration.LedgerOf(m.request.Spec), Number: 1, Outcome: *outcome})
	require.NoError(t, err)
}

func TestAReadThatLagsDoesNotHideHowARunEnded(t *testing.T) {
	for name, test := range map[string]struct {
		ended  func(*testing.T) migrating
		action string
	}{
		"a failed command's listing": {failedCommand, "ListCommandInvocations"},
		"a failed command's output":  {failedCommand, "GetCommandInvocation"},
		"a good command's output":    {func(t *testing.T) migrating { return runCommandToItsEnd(t, 0) }, "GetCommandInvocation"},
		"a failed task":              {failedTask, "DescribeTasks"},
	} {
		t.Run(name, func(t *testing.T) {
			m := test.ended(t)
			m.Settings.AWS.ConsistencyWindow = time.Hour
			lag := m.cloud.Inject(sandbox.Fault{Action: test.action, Mode: sandbox.Stale, Delay: time.Hour, Times: 3})
			state, err := m.observe(t)
			require.NoError(t, err)
			assert.Equal(t, 3, lag.Hits())
			assert.Contains(t, state.Run.Output(), cause)
		})
	}
}

func TestARunThatAWSNeverShowsAgainStillHalts(t *testing.T) {
	for action, failed := range map[string]func(*testing.T) migrating{"ListCommandInvocations": failedCommand, "DescribeTasks": failedTask} {
		m := failed(t)
		m.Settings.AWS.ConsistencyWindow = 50 * time.Millisecond
		m.cloud.Inject(sandbox.Fault{Action: action, Mode: sandbox.Stale, Delay: time.Hour})
		state, err := m.observe(t)
		require.NoError(t, err)
		assert.Contains(t, migration.Unfailed(state, 0).Message, "exited 1", action)
	}
}
