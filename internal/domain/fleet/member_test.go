package fleet

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/observed"
)

func TestAStoredMemberHasItsState(t *testing.T) {
	for stored, want := range map[string]MemberState{
		`{}`:                                 MemberUnproven,
		`{"trial": true}`:                    MemberCandidate,
		`{"proven": true}`:                   MemberActive,
		`{"proven": true, "replaced": true}`: MemberActive, // The reply to its cancel was lost.
		`{"proven": true, "cancelled": true, "replaced": true}`: MemberReplaced,
		`{"proven": true, "cancelled": true}`:                   MemberCancelled,
		`{"trial": true, "cancelled": true}`:                    MemberCancelled,
	} {
		var member Member
		require.NoError(t, json.Unmarshal([]byte(stored), &member))
		assert.Equal(t, want, member.State(), stored)
	}
}

func TestAMemberWhoseCancelNeverArrivedHasNoSuccessor(t *testing.T) {
	var member Member
	member.MakeCandidate()
	member.Activate(observed.Target{Spot: 1})
	member.SendCancel(now, true)
	require.Equal(t, MemberActive, member.State())

	member.ForgetCancel()
	member.ConfirmCancel()
	assert.Equal(t, MemberCancelled, member.State())
}
