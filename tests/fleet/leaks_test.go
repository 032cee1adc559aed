package fleet

import (
	"bytes"
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/fleet"
	"github.com/interlock-ops/interlock/internal/observed"
	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/starter"
	"github.com/interlock-ops/interlock/tests/rig"
)

// listLeaks waits until a complete search finds just these.
func listLeaks(r *rig.Rig, ids ...string) (leaks []fleet.Leak) {
	r.Helper()
	r.Eventually("the leaks "+strings.Join(ids, ", "), func() bool {
		got := r.Interlock(0, "status", "-o", "json")
		leaks = slices.DeleteFunc(rig.Decode[[]fleet.Leak](r, got.Stdout), func(entry fleet.Leak) bool { return entry.Kind != fleet.KindLeak })
		return got.Stderr == "" && slices.EqualFunc(leaks, ids, func(leak fleet.Leak, id string) bool { return leak.ID == id })
	})
	return leaks
}

func TestAFleetWithNoOperationIsALeak(t *testing.T) {
	eachAPI(t, func(r *rig.Rig, api rig.API) {
		r.Terms.Destroyed = true
		id := r.Serving(api.Fleet(r, rig.OldImage, 2)).ID
		text := r.Interlock(0, "status").Stdout
		assert.Contains(r, text, "No leaks in "+r.Region)

		r.Control(rig.ExitFailed, "abort")
		leak := listLeaks(r, id)[0]
		assert.WithinDuration(r, time.Now(), leak.Since, rig.Timeout)
		assert.Regexp(r, `Leak: `+id+` in \S+, \d\w+ old\n.*is not running\n  Apply its spec .*\n  adopt: `, r.Interlock(0, "status").Stdout)
		assert.Empty(r, leak.Retire, "no command knows its drain.commands")
		r.Apply(0, api.Fleet(r, rig.OldImage, 2), "--adopt")
		listLeaks(r)

		r.TerminateWorkflow(r.ID)
		r.Shell(listLeaks(r, id)[0].Adopt)
		assert.Equal(r, id, r.Only(rig.OldImage, 2).ID)
		r.RequireNoneTerminated()

		r.Terms.Commands = false
		r.Control(0, "destroy", "--yes")
		assert.Empty(r, r.Cloud.Instances(""))
		assert.Equal(r, 1, r.Cloud.Record().Count(api.Launch))
		listLeaks(r)
	})
}

func TestAFleetThatItsOperationDoesNotHoldIsALeak(t *testing.T) {
	r := rig.New(t)
	id := r.Serving(r.Spot(rig.OldImage, 1)).ID
	forget := func() fleet.Leak {
		r.TerminateWorkflow(r.ID)
		r.Apply(rig.ExitHalted, r.Spot(rig.OldImage, 1))
		return listLeaks(r, id)[0]
	}
	r.Shell(forget().Adopt)

	twin := r.Cloud.AddSpotFleet(rig.NewImage, 1, rig.OwnTags(""))
	r.Terms.Adopted, r.Terms.Destroyed = []string{twin}, true
	leak := listLeaks(r, twin)[0]
	assert.Empty(t, leak.Adopt)
	r.Shell(leak.Retire)
	assert.Equal(t, id, r.Only(rig.OldImage, 1).ID)

	r.Shell(forget().Retire)
	assert.Empty(t, r.Cloud.Instances(""))
	assert.Equal(t, 1, r.Cloud.Record().Count("RequestSpotFleet"))
}

func TestInstancesThatWereLeftRunningAreLeaks(t *testing.T) {
	r := rig.New(t)
	lost := r.Serving(r.Spot(rig.OldImage, 1)).ID
	r.Cloud.CancelFleet(lost, false)
	second := r.Relaunched(lost)
	r.Shell(listLeaks(r, lost)[0].Retire)
	assert.Empty(t, r.Cloud.Instances(lost))

	r.Control(0, "scale", "2")
	r.Cloud.EditInstance(r.Cloud.Instances(second)[0].ID, func(i *sandbox.Instance) { i.Tags[observed.TagOwner] = "default" })
	r.TerminateWorkflow(r.ID)
	r.Cloud.CancelFleet(second, false)
	stray := r.Cloud.AddInstance(sandbox.Instance{Tags: sandbox.Tags{observed.TagOwner: "default"}})
	theirs := r.Cloud.AddInstance(sandbox.Instance{Tags: sandbox.Tags{observed.TagOwner: "staging"}})
	r.Eventually("the cancel to show", func() bool { return strings.Contains(r.Interlock(0, "status").Stdout, "2 instances left") })
	leaks := listLeaks(r, second, stray)
	for _, leak := range leaks {
		assert.Empty(t, leak.Adopt+leak.Retire, "no command knows how these finish their work")
	}
	assert.Contains(t, leaks[0].Advice, "with --adopt")
	r.Apply(0, r.Spot(rig.OldImage, 0), "--adopt")
	r.Shell(listLeaks(r, second, stray)[0].Retire)
	assert.Contains(t, leaks[1].Advice, "apply a Drain")
	r.Apply(0, r.Drain(stray, "terminate").With("drain", "{commands: [finish-frame]}"))
	listLeaks(r)
	require.Len(t, r.Cloud.Instances(""), 1)
	assert.Equal(t, theirs, r.Cloud.Instances("")[0].ID)
}

func TestALaunchInFlightIsNoLeak(t *testing.T) {
	r := rig.New(t)
	r.Cloud.Tune(func(o *sandbox.Options) { o.ReadLag = 0 })
	launch := r.Cloud.Inject(sandbox.Fault{Action: "RequestSpotFleet", Mode: sandbox.HangAfter, Times: 1})
	r.Submit(r.Spot(rig.OldImage, 1))
	<-launch.Hit()
	assert.Contains(t, r.Interlock(0, "status").Stdout, "No leaks")
	assert.Len(t, r.Cloud.LiveFleets(), 1)
}

func TestATagIsNeverPutInACommand(t *testing.T) {
	r := rig.New(t)
	id := r.Cloud.AddSpotFleet(rig.OldImage, 0, sandbox.Tags{observed.TagOwner: "default", observed.TagName: "a; echo b"})
	leak := listLeaks(r, id)[0]
	assert.Empty(t, leak.Adopt+leak.Retire)
	assert.Contains(t, leak.Message, "remove that tag")

	r.Cloud.EditFleet(id, func(f *sandbox.Fleet) { delete(f.Tags, observed.TagName) })
	r.Terms.Adopted = []string{id}
	r.Eventually("its commands", func() bool { return listLeaks(r, id)[0].Adopt != "" })
	r.Shell(listLeaks(r, id)[0].Adopt)
	listLeaks(r)
}

func TestTheLeaksOfAnAbortedReplacementAreNotOfferedForImport(t *testing.T) {
	r := rig.New(t)
	old := r.Serving(r.Spot(rig.OldImage, 1)).ID
	r.Cloud.SetImage(rig.NewImage, sandbox.Image{Impaired: true})
	r.Submit(r.Spot(rig.NewImage, 1))
	r.Await(core.Waiting, core.ChecksPending)
	r.Control(rig.ExitFailed, "abort")
	for _, leak := range listLeaks(r, old, r.Cloud.LiveFleets()[1].ID) {
		assert.Empty(t, leak.Adopt+leak.Retire, "one would replace the other, with no drain.commands")
	}
}

func TestALeakWithASurplusIsNotOfferedForImport(t *testing.T) {
	r := rig.New(t)
	id := r.Serving(r.Spot(rig.OldImage, 2)).ID
	r.TerminateWorkflow(r.ID)
	r.Cloud.EditFleet(id, func(f *sandbox.Fleet) { f.Target.Spot = 1 })
	r.Eventually("the command to be withdrawn", func() bool { return listLeaks(r, id)[0].Adopt == "" })
	assert.Contains(t, listLeaks(r, id)[0].Advice, "--adopt")
}

func TestStatusSaysWhenLeaksWereNotChecked(t *testing.T) {
	r := rig.New(t)
	r.Serving(r.Spot(rig.OldImage, 1))
	unchecked := func(why string) {
		got := r.Interlock(0, "status")
		assert.Contains(t, got.Stdout, r.ID)
		assert.NotContains(t, got.Stdout, "No leaks")
		assert.Regexp(t, "leaks were not checked: .*"+why, got.Stderr)
	}
	r.Eventually("its listing", func() bool { return strings.Contains(r.Interlock(0, "status", "--leaks=false").Stdout, r.ID) })
	r.Cloud.Inject(sandbox.Fault{Action: "DescribeInstances", Mode: sandbox.Denied})
	unchecked("DescribeInstances")
	r.StopWorker()
	unchecked("no worker")
}

// interrupter ends a command once it has written some text.
type interrupter struct {
	at        string
	interrupt func()
}

func (i interrupter) Write(text []byte) (int, error) {
	if bytes.Contains(text, []byte(i.at)) {
		i.interrupt()
	}
	return len(text), nil
}

func TestAWatchShowsLeaks(t *testing.T) {
	r := rig.New(t)
	stray := r.Cloud.AddInstance(sandbox.Instance{Tags: sandbox.Tags{observed.TagOwner: "default"}})
	ctx, interrupt := context.WithTimeout(t.Context(), rig.Timeout)
	defer interrupt()
	screen := interrupter{stray, interrupt}
	exit := starter.Run(ctx, starter.Options{
		Args: []string{"status", "--watch"}, Stdout: screen, Stderr: screen, Attach: &starter.Local{Client: rig.Temporal, Temporal: r.Settings.Temporal},
	})
	assert.Zero(t, exit)
	assert.ErrorIs(t, ctx.Err(), context.Canceled)
}
