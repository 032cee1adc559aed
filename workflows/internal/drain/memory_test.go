package drain

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/drain"
	"github.com/interlock-ops/interlock/internal/observed"
)

// The docs promise room for 25,000 open drains in a region.
func TestAFullShardFitsInAPayload(t *testing.T) {
	const open = 25_000 / drain.Shards
	now, random := time.Now().UTC(), rand.New(rand.NewPCG(1, 2))
	word := func() string { return fmt.Sprintf("%016x", random.Uint64()) }
	moment := func() time.Time { return now.Add(-time.Duration(random.Int64N(int64(time.Minute)))) }
	s := &Memory{}
	for i := range open + drain.MostRemembered {
		id, node := "i-0"+word(), "ip-"+word()+".ec2.internal"
		hook := drain.HookCause(false, "drain", drain.Hook{Group: "workers", Token: word() + word()}, moment().Truncate(time.Second))
		d := &drain.Drain{
			Instance: drain.Instance{
				ID: id, Since: moment(), Node: node, Causes: drain.Causes{hook},
				State:     observed.InstanceState{Name: "running", Launched: moment().Truncate(time.Second)},
				Placement: drain.Placement{Pool: drain.PoolOfGroup + "workers", Address: fmt.Sprintf("10.0.%d.%d", random.IntN(256), random.IntN(256)), Hostname: node},
				Sources:   map[drain.SourceName]drain.Progress{drain.Kubernetes: {Next: drain.Evacuate, Touched: true}},
			},
			Evidence: []core.Evidence{{Proof: core.ProofOwned, Detail: "it is tagged interlock:managed"}},
		}
		for range 5 {
			d.Events = append(d.Events, core.Event{At: moment(), Type: core.EventDone, Message: "cordoned " + node, Resources: []string{"pod/web-" + word()}})
		}
		if i < open {
			waiting := core.Pendingf(core.PodsRemain, "%s still has 3 pods: web-%s, web-%s, web-%s", node, word()[:5], word()[:5], word()[:5])
			d.Steps = []*drain.Step{
				{Key: drain.Key{Action: drain.Evacuate, Source: drain.Kubernetes}, Since: moment(), Verdict: waiting, Seen: waiting.Fingerprint()},
				{Key: drain.Key{Action: drain.Heartbeat}, Since: moment(), RetryAt: moment()},
				{Key: drain.Key{Action: drain.Watch}, Since: moment()},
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
