package faults

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/rig"
)

// castRoll has a group rolled while its image changes, its instances go, and its operators interfere.
func (c *chaos) castRoll() {
	c.Settings.Poll.Sweep, c.Terms.Unnoticed = 2*rig.Window, rig.Window
	c.listenEverywhere()
	zones := pick(c, []string{rig.ZoneA, rig.ZoneA}, []string{rig.ZoneA, rig.ZoneB}, []string{rig.ZoneA, rig.ZoneB, rig.ZoneB})
	unchanged := func(*sandbox.Group) {}
	c.NodeGroup(zones, pick(c, unchanged, rig.OfECS), pick(c, unchanged, unchanged, rig.ByConfiguration))
	// A group that chooses its own zones, or replaces a spare in another, needs more room. A spare may be removed in any zone.
	c.Terms.MaxDesired, c.Terms.OneZone = len(zones)+2*len(c.Cloud.Group(rig.Group).Zones), false

	spec, image, releases := c.Roll().With("ready", "{timeout: 10s}"), rig.NewImage, 0
	id := c.ID
	c.workflows = append(c.workflows, id)
	c.Release(image)
	c.send(spec)

	release := func(behaviour sandbox.Image) {
		releases++
		image = fmt.Sprint("ami-", releases)
		c.Cloud.SetImage(image, behaviour)
		c.Release(image)
		c.send(spec)
	}
	c.may("release a good image", func() { release(sandbox.Image{}) })
	c.may("release a bad image", func() { release(pick(c, sandbox.Image{NeverJoins: true}, sandbox.Image{Invalid: true})) })
	c.may("wait", func() { time.Sleep(rig.Window) })
	c.may("interrupt an instance", func() {
		if members := c.Cloud.Members(rig.Group); len(members) > 0 {
			doomed := pick(c, members...).ID
			// A drain that has begun is finished, and the group may replace the instance with a bad one.
			c.Terms.Forced, c.Terms.MinServing = append(c.Terms.Forced, doomed), 0
			c.Cloud.Interrupt(doomed)
		}
	})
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
		release(sandbox.Image{})
		isOld := func(member string) bool { return !strings.HasSuffix(member, " "+image) }
		c.insist(spec, func() bool { return !slices.ContainsFunc(c.Layout(), isOld) && c.Status().Phase == core.Succeeded })
	})
}
