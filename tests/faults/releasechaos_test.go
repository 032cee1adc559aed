package faults

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/tests/rig"
)

// castRelease has versions follow each other while the alarm fires and their operators interfere.
func (c *chaos) castRelease() {
	c.StartWorker()
	shop := c.WithShop("api", "web")
	id, versions := c.ID, 0
	ship := func() {
		versions++
		spec := shop.Whole(fmt.Sprint(versions), shop.Bake("300ms")).With("rollback", pick(c, "true", "true", ""))
		c.send(spec)
	}
	ship()
	c.revive = ship

	// Only the release itself is aborted or terminated. To do that to one of its deploys is to overrule its order.
	c.may("ship a newer version", ship)
	c.may("wait", func() { time.Sleep(2 * rig.Window) })
	c.may("wait for a deploy", func() {
		before := c.Cloud.Record().Count("UpdateService")
		for range 4 {
			c.soon(func() bool { return c.Cloud.Record().Count("UpdateService") > before })
		}
	})
	c.may("fire the alarm", func() { shop.SetAlarm("ALARM") })
	c.may("roll back", func() { c.Try("", "rollback", id) })
	c.may("abort", func() { _ = rig.Temporal.SignalWorkflow(c.Context(), id, "", core.SignalAbort, nil) }) // It may have ended.
	c.may("terminate", func() { _ = rig.Temporal.TerminateWorkflow(c.Context(), id, "", "chaos") })
	c.may("reset", func() {
		to, err := c.Reset(id, func(decisions []int64) int64 { return pick(c, decisions...) })
		c.Log("  to event", to, err)
	})
	c.may("restart the worker", func() {
		c.StopWorker()
		c.StartWorker()
	})

	c.goals = append(c.goals, func() {
		shop.SetAlarm("OK")
		versions++
		last := shop.Whole(fmt.Sprint(versions), shop.Bake("300ms"))
		want := []string{fmt.Sprint("api:", versions+1), fmt.Sprint("web:", versions+1)}
		c.insist(last, func() bool { return slices.Equal(shop.Running(), want) })
		var migrated []int
		for _, run := range shop.Runs() {
			version, err := strconv.Atoi(run)
			require.NoError(c, err)
			migrated = append(migrated, version)
		}
		assert.IsIncreasing(c, migrated, "each version's migration runs at most once, in order")
		assert.Contains(c, migrated, versions)
	})
}
