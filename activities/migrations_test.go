package activities

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/decide"
	"github.com/interlock-ops/interlock/internal/model"
	"github.com/interlock-ops/interlock/internal/sandbox"
)

// migrating is an empty ledger, and the order for its first run.
type migrating struct {
	*Migrations
	cloud *sandbox.Cloud
	order model.RunOrder
}

func newMigrating(t *testing.T) migrating {
	t.Helper()
	s := newScene(t)
	s.settings.Poll.Active, s.settings.AWS.ConsistencyWindow = time.Millisecond, 0
	spec := config.Migration{Region: sandbox.Region, Scope: "prod", Name: "schema", Version: "1", Script: config.Script{Commands: []string{"migrate"}}}
	return migrating{&Migrations{s.outside}, s.cloud, model.RunOrder{Spec: spec, Number: 1, Instance: model.ReadyInstance{ID: s.drain.InstanceID}}}
}

func (m migrating) run(t *testing.T) model.Dispatch {
	t.Helper()
	dispatch, err := m.ClaimAndSend(t.Context(), m.order)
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
		dispatch, err := m.ClaimAndSend(t.Context(), m.order)
		assert.Len(t, m.cloud.Commands(), before+test.sent, name)
		assert.Equal(t, test.sent == 1, err == nil && dispatch.Claimed, name)
	}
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
	for _, result := range []model.RunResult{model.RunSucceeded, model.RunNotRun} {
		_, err := m.RecordOutcome(t.Context(), model.OutcomeOrder{Ledger: model.LedgerOf(m.order.Spec), Number: 1, Outcome: model.LedgerOutcome{Result: result}})
		require.NoError(t, err)
	}
	entries, err := m.readLedger(t.Context(), decide.AboutVersion(m.order.Spec))
	require.NoError(t, err)
	require.Len(t, entries, 1)
	assert.Equal(t, model.RunSucceeded, entries[0].Outcome.Result)
}

func TestALedgerThatLacksWhatWasWrittenIsNotBelieved(t *testing.T) {
	m := newMigrating(t)
	m.run(t)
	question := decide.AboutVersion(m.order.Spec)
	question.Written = 1
	_, err := m.readLedger(t.Context(), question)
	require.NoError(t, err)

	m.cloud.Inject(sandbox.Fault{Action: "GetParametersByPath", Mode: sandbox.Empty})
	_, err = m.readLedger(t.Context(), question)
	assert.ErrorContains(t, err, "has lost entries")
}

func TestARefusalQuotesNoSecret(t *testing.T) {
	m := newMigrating(t)
	// The sandbox quotes the name of a document that it lacks, as SSM does a value that it dislikes.
	const secret = "correct-horse-battery"
	m.order.Spec.Script = config.Script{Document: secret, Parameters: map[string][]string{"password": {secret}}}
	assert.Contains(t, m.run(t).Unsent.Message, "The document [hidden] does not exist")
}
