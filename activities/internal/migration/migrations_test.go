package migration

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/activities/internal/activitytest"
	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/domain/migration"
	"github.com/interlock-ops/interlock/internal/domain/ready"
	"github.com/interlock-ops/interlock/internal/sandbox"
)

// migrating is an empty ledger, and the order for its first run.
type migrating struct {
	*Activities
	cloud   *sandbox.Cloud
	request migration.RunRequest
}

func newMigrating(t *testing.T) migrating {
	t.Helper()
	s := activitytest.NewScene(t)
	s.Settings.Poll.Active, s.Settings.AWS.ConsistencyWindow = time.Millisecond, 0
	spec := config.Migration{Region: sandbox.Region, Scope: "prod", Name: "schema", Version: "1", Script: config.Script{Commands: []string{"migrate"}}}
	return migrating{&Activities{s.Set}, s.Cloud, migration.RunRequest{Spec: spec, Number: 1, Instance: ready.Instance{ID: s.Instance.ID}}}
}

func (m migrating) run(t *testing.T) migration.Dispatch {
	t.Helper()
	dispatch, err := m.ClaimAndSendRun(t.Context(), m.request)
	require.NoError(t, err)
	return dispatch
}

func TestAMigrationIsSentOnlyByTheAttemptThatMadeItsClaim(t *testing.T) {
	for name, test := range map[string]struct {
		taken bool
		fault sandbox.Fault
		sent  int
	}{
		"the entry is free":                 {sent: 1},
		"the claim's reply is lost":         {fault: sandbox.Fault{Mode: sandbox.FailAfter, Times: 1}, sent: 1},
		"the entry is taken":                {taken: true},
		"it is taken, and a reply is lost":  {taken: true, fault: sandbox.Fault{Mode: sandbox.FailAfter, Times: 1}},
		"the claim is refused":              {fault: sandbox.Fault{Mode: sandbox.Denied}},
		"the claim always fails":            {fault: sandbox.Fault{Mode: sandbox.FailBefore}},
		"the claim's reply is always empty": {fault: sandbox.Fault{Mode: sandbox.Empty}},
	} {
		m := newMigrating(t)
		if test.taken {
			m.run(t)
		}
		if test.fault.Action = "PutParameter"; test.fault.Mode != "" {
			m.cloud.Inject(test.fault)
		}
		before := len(m.cloud.Commands())
		dispatch, err := m.ClaimAndSendRun(t.Context(), m.request)
		assert.Len(t, m.cloud.Commands(), before+test.sent, name)
		assert.Equal(t, test.sent == 1, err == nil && dispatch.Claimed, name)
	}
}

func TestAPauseHoldsAMigrationBeforeItsClaim(t *testing.T) {
	m, pauses := newMigrating(t), &activitytest.Pauses{}
	m.Temporal = pauses.Temporal()
	before := len(m.cloud.Commands())
	pauses.RequireHeld(t, func() error {
		dispatch, err := m.ClaimAndSendRun(t.Context(), m.request)
		if dispatch.Unsent != nil {
			return dispatch.Unsent.Err()
		}
		return err
	})
	assert.Zero(t, m.cloud.Record().Count("PutParameter"))
	assert.Len(t, m.cloud.Commands(), before)
	assert.True(t, m.run(t).Claimed)
}

// A run that is unsent may be sent again.
func TestAMigrationIsUnsentOnlyIfSSMSaidNo(t *testing.T) {
	for mode, unsent := range map[sandbox.Mode]bool{sandbox.FailAfter: false, sandbox.FailBefore: false, sandbox.Empty: false, sandbox.Denied: true} {
		m := newMigrating(t)
		m.cloud.Inject(sandbox.Fault{Action: "SendCommand", Mode: mode})
		assert.Equal(t, unsent, m.run(t).Unsent != nil, mode)
	}
}

func TestTheFirstOutcomeStands(t *testing.T) {
	m := newMigrating(t)
	m.run(t)
	for _, result := range []migration.RunResult{migration.RunSucceeded, migration.RunNotRun} {
		_, err := m.RecordOutcome(t.Context(), migration.OutcomeRequest{Ledger: migration.LedgerOf(m.request.Spec), Number: 1, Outcome: migration.LedgerOutcome{Result: result}})
		require.NoError(t, err)
	}
	entries, err := m.readLedger(t.Context(), migration.AboutVersion(m.request.Spec))
	require.NoError(t, err)
	require.Len(t, entries, 1)
	assert.Equal(t, migration.RunSucceeded, entries[0].Outcome.Result)
}

func TestALedgerThatLacksWhatWasWrittenIsNotBelieved(t *testing.T) {
	m := newMigrating(t)
	m.run(t)
	request := migration.AboutVersion(m.request.Spec)
	request.Written = 1
	_, err := m.readLedger(t.Context(), request)
	require.NoError(t, err)

	m.cloud.Inject(sandbox.Fault{Action: "GetParametersByPath", Mode: sandbox.Empty})
	_, err = m.readLedger(t.Context(), request)
	assert.ErrorContains(t, err, "has lost entries")
}

func TestARefusalQuotesNoSecret(t *testing.T) {
	m := newMigrating(t)
	// The sandbox quotes the name of a document for another platform, as SSM does a value that it dislikes.
	const secret = "AWS-RunPowerShellScript"
	m.request.Spec.Script = config.Script{Document: secret, Parameters: map[string][]string{"login": {secret}}}
	assert.Contains(t, m.run(t).Unsent.Message, "[hidden] cannot run on")
}

func TestAPlainSecretIsNotSent(t *testing.T) {
	m := newMigrating(t)
	m.request.Spec.Parameters = map[string][]string{"PGPASSWORD": {"hunter2"}}
	_, err := m.ClaimAndSendRun(t.Context(), m.request)
	require.ErrorContains(t, err, "nothing was sent: parameters.PGPASSWORD")
	assert.Empty(t, m.cloud.Parameters())
	assert.Zero(t, m.sent())
}

// sent counts the migrations' commands.
func (m migrating) sent() int {
	return len(slices.DeleteFunc(m.cloud.Commands(), func(c sandbox.Command) bool { return !strings.HasPrefix(c.Comment, markerPrefix) }))
}

func TestOnlyTheRevisionThatWasRehearsedIsSent(t *testing.T) {
	for name, test := range map[string]struct {
		change func(*sandbox.Cloud)
		sent   int
	}{
		"a new default": {func(c *sandbox.Cloud) { c.AddDocument("Migrate") }, 1},
		"a new text under the same number": {func(c *sandbox.Cloud) {
			c.DeleteDocument("Migrate")
			c.AddDocument("Migrate")
			c.AddDocument("Migrate")
		}, 0},
		"the version is gone": {func(c *sandbox.Cloud) {
			c.DeleteDocument("Migrate")
			c.AddDocument("Migrate")
		}, 0},
		"SSM does not say": {func(c *sandbox.Cloud) { c.Inject(sandbox.Fault{Action: "DescribeDocument", Mode: sandbox.Empty}) }, 0},
	} {
		m := newMigrating(t)
		m.cloud.AddDocument("Migrate")
		m.cloud.AddDocument("Migrate")
		m.request.Spec.Script = config.Script{Document: "Migrate"}
		var err error
		m.request.Rehearsed, err = m.Account.Region(sandbox.Region).ResolveDocument(t.Context(), "Migrate", "")
		require.NoError(t, err)

		test.change(m.cloud)
		dispatch, err := m.ClaimAndSendRun(t.Context(), m.request)
		require.Equal(t, test.sent, m.sent(), name)
		assert.Equal(t, test.sent == 0, err != nil || dispatch.Unrehearsed, name)
		if test.sent > 0 {
			commands := m.cloud.Commands()
			assert.Equal(t, "2", commands[len(commands)-1].DocumentVersion)
		}
	}
}

func TestSnapshotsOfOneInstanceAreOfOneMoment(t *testing.T) {
	m := newMigrating(t)
	database, other := m.cloud.AddInstance(sandbox.Instance{}), m.cloud.AddInstance(sandbox.Instance{})
	for _, id := range []string{"vol-0da7a", "vol-0109", "vol-0ca"} {
		m.cloud.SetVolume(database, id, "attached")
	}
	request := migration.SnapshotRequest{Region: sandbox.Region, Token: "token", VolumeIDs: []string{"vol-0109", sandbox.RootVolume(other), "vol-0da7a"}}

	for _, action := range []string{"DescribeVolumes", "DescribeInstances", "CreateSnapshots"} {
		blind := m.cloud.Inject(sandbox.Fault{Action: action, Mode: sandbox.Empty})
		_, err := m.TakeSnapshots(t.Context(), request)
		require.ErrorContains(t, err, action)
		blind.Remove()
	}
	ids, err := m.TakeSnapshots(t.Context(), request)
	require.NoError(t, err)
	again, err := m.TakeSnapshots(t.Context(), request)
	require.NoError(t, err)
	assert.Equal(t, ids, again)

	started := map[string]time.Time{}
	for _, snapshot := range m.cloud.Snapshots() {
		assert.Contains(t, ids, snapshot.ID)
		started[snapshot.VolumeID] = snapshot.Started
	}
	assert.ElementsMatch(t, request.VolumeIDs, slices.Collect(maps.Keys(started)))
	assert.Equal(t, started["vol-0da7a"], started["vol-0109"])
	assert.Equal(t, 1, m.cloud.Record().Count("CreateSnapshot"), "only the other instance's is taken alone")
}
