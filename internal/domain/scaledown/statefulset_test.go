package scaledown

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/observed"
)

// verified is an ordinal that has every proof, with the order to delete its claims.
type verified struct {
	set     observed.StatefulSet
	request LockRequest
	ordinal *observed.Ordinal
	claim   *observed.Claim
}

func newVerified(volumes config.Volumes) *verified {
	ticket := observed.Ticket{Token: "token", Attempt: 2, Role: observed.RoleVerify}
	v := &verified{request: LockRequest{Ordinal: 1, Ticket: ticket, Recipe: "recipe", Claims: []string{"a", "b"}}}
	v.set = observed.StatefulSet{
		SetRevision: observed.SetRevision{UID: "set"}, Replicas: 1, Templates: 2,
		Recipe: observed.RecipeSummary{Digest: "recipe", Verifies: true, Volumes: volumes},
		Ordinals: []observed.Ordinal{{
			Number: 1, Pod: &observed.SetPod{UID: "lock", Lock: &observed.Lock{Ticket: ticket, Passed: true}},
			Claims: []observed.Claim{{UID: "a", Snapshot: &observed.Snapshot{Ready: true}}, {UID: "b", ReleasedBy: "the drain", Snapshot: &observed.Snapshot{Ready: true}}},
		}},
	}
	v.ordinal, v.claim = &v.set.Ordinals[0], &v.set.Ordinals[0].Claims[1]
	return v
}

func TestNoClaimIsDeletedWithAProofMissing(t *testing.T) {
	common := map[string]func(*verified){
		"the set is gone":          func(v *verified) { v.set.UID = "" },
		"the ordinal is back":      func(v *verified) { v.set.Replicas = 2 },
		"the start has moved":      func(v *verified) { v.set.Start = 1 },
		"the set is at 0":          func(v *verified) { v.set.Replicas = 0 },
		"the recipe has changed":   func(v *verified) { v.set.Recipe.Digest = "other" },
		"claims are to be kept":    func(v *verified) { v.set.Recipe.Volumes = config.VolumesRetain },
		"there is no lock":         func(v *verified) { v.ordinal.Pod = nil },
		"the pod is not ours":      func(v *verified) { v.ordinal.Pod.Lock = nil },
		"the pod is going":         func(v *verified) { v.ordinal.Pod.Deleting = true },
		"the pod has not passed":   func(v *verified) { v.ordinal.Pod.Lock.Passed = false },
		"an earlier attempt's pod": func(v *verified) { v.ordinal.Pod.Lock.Attempt = 1 },
		"another workflow's pod":   func(v *verified) { v.ordinal.Pod.Lock.Token = "other" },
		"only the drain passed": func(v *verified) {
			v.ordinal.Pod.Lock.Role, v.request.Ticket.Role = observed.RoleDrain, observed.RoleDrain
		},
		"the lock has let go": func(v *verified) { v.claim.ReleasedBy = "lock" },
		"a fresh claim":       func(v *verified) { v.claim.UID = "c" },
		"a rival's claim":     func(v *verified) { v.claim.Rival = "other" },
		"another pod has it":  func(v *verified) { v.claim.User = "backup" },
		"no claim is listed":  func(v *verified) { v.ordinal.Claims = nil },
	}
	for volumes, own := range map[config.Volumes]map[string]func(*verified){
		config.VolumesDelete: {"there is no verify pod": func(v *verified) { v.set.Recipe.Verifies = false }},
		config.VolumesSnapshot: {
			"no snapshot":      func(v *verified) { v.claim.Snapshot = nil },
			"one is not ready": func(v *verified) { v.claim.Snapshot.Ready = false },
		},
	} {
		whole := newVerified(volumes)
		_, err := Deletable(whole.set, whole.request)
		require.NoError(t, err)
		for _, spoilers := range []map[string]func(*verified){common, own} {
			for name, spoil := range spoilers {
				v := newVerified(volumes)
				spoil(v)
				_, err := Deletable(v.set, v.request)
				assert.Error(t, err, "%s: %s", volumes, name)
			}
		}
	}
}

func TestAPodIsNotItsOwnReceiver(t *testing.T) {
	set := observed.StatefulSet{SetName: observed.SetName{Name: "broker"}, Recipe: observed.RecipeSummary{Service: "broker"}}
	for _, test := range []struct {
		ready, endpoints []string
		want             core.State
	}{
		{[]string{"broker-1"}, []string{"broker-0"}, core.Pending},
		{[]string{"broker-0"}, []string{"broker-1"}, core.Pending},
		{[]string{"broker-1", "broker-0"}, []string{"broker-1", "broker-0"}, core.Met},
	} {
		set.Ready, set.Endpoints = test.ready, test.endpoints
		assert.Equal(t, test.want, Receiver(set, 1).State, test)
	}
}
