package faults

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/rig"
)

var (
	firstSeed = flag.Uint64("seed", 0, "the first seed of TestChaos")
	seeds     = flag.Uint64("seeds", 24, "how many seeds TestChaos plays")
)

// TestChaos mixes kinds on the same resources, under faults, with operators who act at any moment.
// A seed decides all that is done, but not how the real servers interleave it.
func TestChaos(t *testing.T) {
	t.Parallel()
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			newChaos(t, seed).play((*chaos).cast)
		})
		if seed%3 == 0 {
			t.Run(fmt.Sprint(seed, "-roll"), func(t *testing.T) { newChaos(t, seed).play((*chaos).castRoll) })
		}
		if seed%4 == 1 {
			t.Run(fmt.Sprint(seed, "-task"), func(t *testing.T) { newChaos(t, seed).play((*chaos).castTask) })
		}
		if seed%6 == 1 {
			t.Run(fmt.Sprint(seed, "-release"), func(t *testing.T) { newChaos(t, seed).play((*chaos).castRelease) })
		}
	}
}

func newChaos(t *testing.T, seed uint64) *chaos {
	t.Helper()
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("to play it again: go test ./tests/faults -run TestChaos -seed %d -seeds 1", seed)
		}
	})
	return &chaos{Rig: rig.NewIdle(t), random: rand.New(rand.NewPCG(seed, 0))}
}

// certainWithin is the number of first calls, of which one always fails.
const certainWithin = 12

func (c *chaos) play(cast func(*chaos)) {
	modes := []sandbox.Mode{sandbox.FailBefore, sandbox.FailAfter, sandbox.Throttled, sandbox.Stale, sandbox.Late}
	// Chance might spare a short run, so one of its first calls fails for certain.
	certain := c.Cloud.Inject(sandbox.Fault{Mode: pick(c, modes[:3]...), Skip: c.random.IntN(certainWithin), Times: 1})
	var faults []*sandbox.Injected
	for _, mode := range modes {
		rate := pick(c, 0.01, 0.03, 0.08)
		if mode == sandbox.Late {
			rate *= 3 // It can befall only a write.
		}
		faults = append(faults, c.Cloud.Inject(sandbox.Fault{Mode: mode, Rate: rate, Delay: time.Duration(c.random.Int64N(int64(rig.Lateness)))}))
	}
	cast(c)
	for range 3 + c.random.IntN(5) {
		time.Sleep(time.Duration(c.random.Int64N(int64(600 * time.Millisecond))))
		deed := pick(c, c.deeds...)
		c.Log(time.Now().Format("15:04:05.000"), deed.name)
		deed.do()
	}

	struck := func() bool { return certain.Hits() > 0 }
	c.Eventually("the certain fault", func() bool {
		// One try may not do: an operation that is being aborted refuses a spec.
		if !struck() && c.revive != nil {
			c.revive()
		}
		return c.soon(struck)
	})
	for _, fault := range faults {
		fault.Remove()
	}
	c.Eventually("the late writes", func() bool { return c.Cloud.Stragglers() == 0 })
	c.Log(time.Now().Format("15:04:05.000"), "calm")
	c.replaceForgotten()
	for _, goal := range c.goals {
		c.requireNoViolation()
		goal()
	}
	c.Finish()
}

// cast chooses the kinds that take part, and the world that they find.
func (c *chaos) cast() {
	c.Settings.Poll.Sweep = 2 * rig.Window
	c.Terms.Unnoticed = rig.Window // A read may be that stale.
	fleet, deploys, migration := !c.oneIn(3), c.oneIn(3), c.oneIn(4)
	pools := c.choosePools()
	c.Logf("fleet %v, deploys %v, migration %v, groups %+v", fleet, deploys, migration, pools)
	c.listenEverywhere()
	if deploys {
		c.withDeploys()
	}
	for _, pool := range pools {
		c.withPool(pool)
	}
	if fleet {
		c.withFleet()
	}
	if migration || !fleet && !deploys && len(pools) == 0 {
		c.withMigration()
	}
	if fleet || len(pools) > 0 {
		c.withDrains()
	}
	if len(pools) > 0 {
		c.withTerminations()
	}
	if c.oneIn(4) {
		c.withCommandsThatCannotRun()
	}
	if c.oneIn(3) {
		c.withOtherAccount()
	}
	c.withOperators()
}
