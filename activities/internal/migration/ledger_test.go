package migration

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/domain/migration"
	"github.com/interlock-ops/interlock/internal/sandbox"
)

const ledgerPath = "/interlock/migrations/prod/schema/"

// applied writes entries as the first release did. Each applies the version that has its number.
func (m migrating) applied(first, last int) {
	for number := first; number <= last; number++ {
		entry := fmt.Sprintf("%s%06d", ledgerPath, number)
		m.cloud.SetParameter(entry+"-claim", fmt.Sprintf(`{"format":1,"version":"%d","marker":"m%[1]d"}`, number))
		m.cloud.SetParameter(entry+"-outcome", `{"format":1,"result":"succeeded"}`)
	}
}

func (m migrating) state(t *testing.T, version int) (migration.Observation, error) {
	t.Helper()
	request := migration.AboutVersion(m.request.Spec)
	request.Version = strconv.Itoa(version)
	entries, err := m.readLedger(t.Context(), request)
	return migration.SummarizeLedger(request, entries), err
}

// withIndex is a ledger that has been read once.
func withIndex(t *testing.T, entries int) migrating {
	t.Helper()
	m := newMigrating(t)
	m.applied(1, entries)
	_, err := m.state(t, 1)
	require.NoError(t, err)
	return m
}

func TestReadingALedgerCostsTheSameHoweverLongItIs(t *testing.T) {
	// The index of the longest has two pages.
	for _, length := range []int{20, 200, 910} {
		m := withIndex(t, length)
		m.applied(length+1, length+3)
		for _, version := range []int{1, length / 2, length - 1, length + 2, length + 4} {
			before := len(m.cloud.Record().Calls)
			state, err := m.state(t, version)
			require.NoError(t, err)
			assert.Equal(t, length+3, state.Entries)
			assert.Equal(t, version <= length+3, state.Applied != nil, "version %d of %d", version, length)
			assert.LessOrEqual(t, len(m.cloud.Record().Calls)-before, 5, "version %d of %d", version, length)
		}
	}
}

func TestAnIndexHidesNoRun(t *testing.T) {
	for name, damage := range map[string]func(migrating){
		"the version's claim is gone":   func(m migrating) { m.cloud.DeleteParameter(ledgerPath + "000007-claim") },
		"the version's outcome is gone": func(m migrating) { m.cloud.DeleteParameter(ledgerPath + "000007-outcome") },
		"the ledger's end is gone": func(m migrating) {
			m.cloud.DeleteParameter(ledgerPath + "000020-claim")
			m.cloud.DeleteParameter(ledgerPath + "000020-outcome")
		},
		"there is a gap after the index": func(m migrating) { m.applied(23, 23) },
		"SSM answers nothing": func(m migrating) {
			m.cloud.Inject(sandbox.Fault{Action: "GetParameters", Mode: sandbox.Empty, Skip: 1, Times: 1})
		},
	} {
		m := withIndex(t, 20)
		damage(m)
		_, err := m.state(t, 7)
		assert.Error(t, err, name)
	}
}

func TestAnIndexThatIsNotTheLedgersIsRebuilt(t *testing.T) {
	for _, page := range []string{"not JSON", `{"versions":"AAAAAAA","marker":"m1"}`, `{"versions":"AAAAAAAA","marker":"another ledger's"}`} {
		m := withIndex(t, 20)
		sound := m.cloud.Parameters()[ledgerPath+"index/0"]
		m.cloud.SetParameter(ledgerPath+"index/0", page)
		state, err := m.state(t, 1)
		require.NoError(t, err)
		assert.NotNil(t, state.Applied, page)
		assert.Equal(t, sound, m.cloud.Parameters()[ledgerPath+"index/0"])
	}
}
