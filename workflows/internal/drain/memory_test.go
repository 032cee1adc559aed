package drain

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/model"
)

// The docs promise room for 25,000 open drains in a region.
func TestAFullShardFitsInAPayload(t *testing.T) {
	const open = 25_000 / model.DrainShards
	now, random := time.Now().UTC(), rand.New(rand.NewPCG(1, 2))
	word := func() string { return fmt.Sprintf("%016x", random.Uint64()) }
	moment := func() time.Time { return now.Add(-time.Duration(random.Int64N(int64(time.Minute)))) }
	s := &shard{Memory: &Memory{}}
	for i := range open + mostRemembered {
		id, node := "i-0"+word(), "ip-"+word()+".ec2.internal"
		d := &model.Drain{
			Subject: model.Subject{
				InstanceID: id, Since: moment(), Node: node, Life: model.Life{State: "running", Launched: moment().Truncate(time.Second)},
				Causes: model.Causes{model.HookCause(false, "drain", model.Hook{Group: "workers", Token: word() + word()}, moment().Truncate(time.Second))},
			},
			Evidence: []model.Evidence{{Proof: model.ProofOwned, Detail: "it is tagged interlock:managed"}},
		}
		if i < open {
			waiting := model.Pendingf(model.PodsRemain, "%s still has 3 pods: web-%s, web-%s, web-%s", node, word()[:5], word()[:5], word()[:5])
			d.Steps = []*model.DrainStep{
				{Stage: model.StageEvict, Since: moment(), Verdict: waiting, Seen: waiting.Fingerprint()},
				{Stage: model.StageHeartbeat, Since: moment(), RetryAt: moment()}, {Stage: model.StageWatch, Since: moment()},
			}
		} else {
			d.Ended = moment()
		}
		s.Drains = append(s.Drains, d)
	}
	packed, err := s.pack(now)
	require.NoError(t, err)
	assert.LessOrEqual(t, len(packed), mostPacked)
	memory, err := unpack(packed)
	require.NoError(t, err)
	require.GreaterOrEqual(t, len(memory.Drains), open)
	assert.Equal(t, s.Drains[open-1], memory.Drains[open-1])
	t.Logf("%d bytes for %d drains", len(packed), len(memory.Drains))
}
