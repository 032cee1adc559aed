package scaledown

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
)

func TestOnlyASpecThatRunsOnceDeletesARetainedClaim(t *testing.T) {
	for name, test := range map[string]struct {
		spec    config.ScaleDown
		deletes bool
	}{
		"a watcher":          {config.ScaleDown{Watch: true, FromAnnotations: true}, false},
		"a spec that stays":  {config.ScaleDown{Watch: true}, false},
		"the set's own word": {config.ScaleDown{FromAnnotations: true}, false},
		"a person's spec":    {config.ScaleDown{}, true},
	} {
		v := newVerified(config.VolumesDelete)
		v.request.Spec, v.claim.Retained = test.spec, true
		_, err := Deletable(v.set, v.request)
		assert.Equal(t, test.deletes, err == nil, name)
	}
}

func TestNoClaimIsDeletedBeforeItsHoldIsOver(t *testing.T) {
	v := newVerified(config.VolumesDelete)
	v.set.Recipe.Hold = config.DefaultHold
	_, err := Deletable(v.set, v.request)
	require.ErrorContains(t, err, "have not been held for 15m")
	v.request.HoldOver = true
	_, err = Deletable(v.set, v.request)
	assert.NoError(t, err)
}

func TestAHoldCountsOnlyWhileTheClaimStaysOrphaned(t *testing.T) {
	until, watcher := time.Unix(1000, 0), config.ScaleDown{Watch: true}
	for name, test := range map[string]struct {
		// replicas are those of the observations before the last, which sees one.
		replicas []int
		last     time.Time
		over     bool
	}{
		"it has run out":       {nil, until, true},
		"it has not":           {nil, until.Add(-time.Second), false},
		"the ordinal was back": {[]int{2}, until, false},
		"the set was at 0":     {[]int{0}, until, false},
	} {
		set := newVerified(config.VolumesDelete).set
		record := Record{Seen: set.SetRevision}
		record.Kept = []KeptOrdinal{{Number: 1, Claims: []string{"a", "b"}, Recipe: "recipe", How: "held", HeldUntil: until}}
		for _, set.Replicas = range append(test.replicas, 1) {
			Remember(&record, set)
			Reconsider(&record, watcher, set, test.last)
		}
		assert.Equal(t, test.over, HoldOver(record, 1), name)
	}
}

func TestAChoiceToKeepClaimsIsRecordedOnce(t *testing.T) {
	watcher, passedOver := config.ScaleDown{Watch: true, FromAnnotations: true}, KeptOrdinal{Number: 1, PassedOver: true}
	for name, test := range map[string]struct {
		spec    config.ScaleDown
		volumes config.Volumes
		kept    []KeptOrdinal
		want    bool
	}{
		"a spec that retains":    {config.ScaleDown{}, config.VolumesRetain, nil, true},
		"an override":            {watcher, config.VolumesDelete, []KeptOrdinal{passedOver}, true},
		"a spec that deletes":    {config.ScaleDown{}, config.VolumesDelete, nil, false},
		"a watcher that retains": {watcher, config.VolumesRetain, nil, false},
	} {
		v, record := newVerified(test.volumes), Record{Kept: test.kept}
		v.claim.Retained = true
		_, found := NextToRetain(test.spec, record, v.set)
		assert.Equal(t, test.want, found, name)

		v.ordinal.Claims[0].Retained = true
		_, found = NextToRetain(test.spec, record, v.set)
		assert.False(t, found, name)
	}
}

func TestAnOutcomeWithNoVerifyPodSaysSo(t *testing.T) {
	set := newVerified(config.VolumesSnapshot).set
	kept, deleted := Record{Kept: make([]KeptOrdinal, 1)}, Record{Deleted: make([]core.Resource, 1)}
	assert.Empty(t, Unverified(kept, set))
	set.Recipe.Verifies = false
	assert.Contains(t, Unverified(kept, set), "the kept claims are unverified")
	assert.Contains(t, Unverified(deleted, set), "keep the snapshots")
	assert.Empty(t, Unverified(Record{}, set))
}
