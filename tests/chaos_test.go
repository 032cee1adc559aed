package tests

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/interlock-ops/interlock/internal/sandbox"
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
			t.Cleanup(func() {
				if t.Failed() {
					t.Logf("to play it again: go test ./tests -run TestChaos -seed %d -seeds 1", seed)
				}
			})
			(&chaos{rig: newIdleRig(t), random: rand.New(rand.NewPCG(seed, 0))}).play()
		})
	}
}

func (c *chaos) play() {
	modes := []sandbox.Mode{sandbox.FailBefore, sandbox.FailAfter, sandbox.Throttled, sandbox.Stale, sandbox.Late}
	// Chance might spare a short run, so one of its first calls fails for certain.
	certain := c.cloud.Inject(sandbox.Fault{Mode: pick(c, modes[:3]...), Skip: c.random.IntN(12), Times: 1})
	var faults []*sandbox.Injected
	for _, mode := range modes {
		rate := pick(c, 0.01, 0.03, 0.08)
		if mode == sandbox.Late {
			rate *= 3 // It can befall only a write.
		}
		faults = append(faults, c.cloud.Inject(sandbox.Fault{Mode: mode, Rate: rate, Delay: time.Duration(c.random.Int64N(int64(lateness)))}))
	}
	c.cast()
	for range 3 + c.random.IntN(5) {
		time.Sleep(time.Duration(c.random.Int64N(int64(600 * time.Millisecond))))
		deed := pick(c, c.deeds...)
		c.Log(time.Now().Format("15:04:05.000"), deed.name)
		deed.do()
	}

	c.eventually("the certain fault", func() bool { return certain.Hits() > 0 })
	for _, fault := range faults {
		fault.Remove()
	}
	c.eventually("the late writes", func() bool { return c.cloud.Stragglers() == 0 })
	c.Log(time.Now().Format("15:04:05.000"), "calm")
	for _, goal := range c.goals {
		goal()
	}
	c.finish()
}

// cast chooses the kinds that take part.
func (c *chaos) cast() {
	c.settings.Poll.Sweep = 2 * window
	c.terms.Unnoticed = window // A read may be that stale.
	fleet, deploys, scaling, migration := c.random.IntN(3) > 0, c.random.IntN(3) == 0, c.random.IntN(3) == 0, c.random.IntN(4) == 0
	c.Logf("fleet %v, deploys %v, group %v, migration %v", fleet, deploys, scaling, migration)
	c.listening()
	if deploys {
		c.withDeploys()
	}
	if scaling {
		c.withGroup()
	}
	if fleet {
		c.withFleet()
	}
	if migration || !fleet && !deploys && !scaling {
		c.withMigration()
	}
	if fleet || scaling {
		c.withDrains()
	}
	// With no operation, nothing might ever happen.
	if len(c.workflows) == 0 {
		pick(c, c.deeds...).do()
	}
	c.withOperators()
}
