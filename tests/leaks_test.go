package tests

import (
	"bytes"
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/model"
	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/starter"
	"github.com/interlock-ops/interlock/tests/testbed"
)

// leaks waits until a complete search finds just these.
func (r *rig) leaks(ids ...string) (leaks []model.Leak) {
	r.Helper()
	r.eventually("the leaks "+strings.Join(ids, ", "), func() bool {
		got := r.run(0, "status", "-o", "json")
		leaks = slices.DeleteFunc(decode[[]model.Leak](r, got.stdout), func(entry model.Leak) bool { return entry.Kind != model.KindLeak })
		return got.stderr == "" && slices.EqualFunc(leaks, ids, func(leak model.Leak, id string) bool { return leak.ID == id })
	})
	return leaks
}

// shell runs a command as it was printed.
func (r *rig) shell(command string) {
	r.Helper()
	require.NotEmpty(r, command)
	env := testbed.Env(r.T, "INTERLOCK_TEMPORAL_ADDRESS="+temporalAddress, "INTERLOCK_TEMPORAL_TASK_QUEUE="+r.settings.Temporal.TaskQueue)
	r.expect(0, execute(r.T, env, "", "sh", "-c", command))
}

func TestAFleetWithNoOperationIsALeak(t *testing.T) {
	eachAPI(t, func(r *rig, api api) {
		r.terms.Commands, r.terms.Destroyed = false, true
		id := r.serving(api.fleet(r, oldImage, 2)).ID
		text := r.run(0, "status").stdout
		assert.Contains(r, text, "No leaks in "+r.region)

		r.control(exitFailed, "abort")
		leak := r.leaks(id)[0]
		assert.WithinDuration(r, time.Now(), leak.Since, patience)
		assert.Regexp(r, `Leak: `+id+` in \S+, \d\w+ old\n.*is not running\n  adopt: .*\n  retire: `, r.run(0, "status").stdout)
		r.shell(leak.Adopt)
		r.leaks()
		assert.Equal(r, id, r.only(oldImage, 2).ID)

		r.terminateWorkflow(r.id)
		r.shell(r.leaks(id)[0].Retire)
		assert.Empty(r, r.cloud.Instances(""))
		assert.Equal(r, 1, r.cloud.Record().Count(api.launch))
		r.leaks()
	})
}

func TestAFleetThatItsOperationDoesNotHoldIsALeak(t *testing.T) {
	r := newRig(t)
	id := r.serving(r.spot(oldImage, 1)).ID
	forget := func() model.Leak {
		r.terminateWorkflow(r.id)
		r.apply(exitHalted, r.spot(oldImage, 1))
		return r.leaks(id)[0]
	}
	r.shell(forget().Adopt)

	twin := r.cloud.AddSpotFleet(newImage, 1, ownTags(""))
	r.terms.Adopted, r.terms.Destroyed = []string{twin}, true
	leak := r.leaks(twin)[0]
	assert.Empty(t, leak.Adopt)
	r.shell(leak.Retire)
	assert.Equal(t, id, r.only(oldImage, 1).ID)

	r.shell(forget().Retire)
	assert.Empty(t, r.cloud.Instances(""))
	assert.Equal(t, 1, r.cloud.Record().Count("RequestSpotFleet"))
}

func TestInstancesThatWereLeftRunningAreLeaks(t *testing.T) {
	r := newRig(t)
	r.terms.Commands = false
	lost := r.serving(r.spot(oldImage, 1)).ID
	r.cloud.CancelFleet(lost, false)
	second := r.relaunched(lost)
	r.shell(r.leaks(lost)[0].Retire)
	assert.Empty(t, r.cloud.Instances(lost))

	r.control(0, "scale", "2")
	r.cloud.EditInstance(r.cloud.Instances(second)[0].ID, func(i *sandbox.Instance) { i.Tags[model.TagOwner] = "default" })
	r.terminateWorkflow(r.id)
	r.cloud.CancelFleet(second, false)
	stray := r.cloud.AddInstance(sandbox.Instance{Tags: sandbox.Tags{model.TagOwner: "default"}})
	theirs := r.cloud.AddInstance(sandbox.Instance{Tags: sandbox.Tags{model.TagOwner: "staging"}})
	r.terms.Named = []string{stray}
	r.eventually("the cancel to show", func() bool { return strings.Contains(r.run(0, "status").stdout, "2 instances left") })
	for _, leak := range r.leaks(second, stray) {
		r.shell(leak.Retire)
	}
	r.leaks()
	require.Len(t, r.cloud.Instances(""), 1)
	assert.Equal(t, theirs, r.cloud.Instances("")[0].ID)
}

func TestALaunchInFlightIsNoLeak(t *testing.T) {
	r := newRig(t)
	r.cloud.Tune(func(o *sandbox.Options) { o.ReadLag = 0 })
	launch := r.cloud.Inject(sandbox.Fault{Action: "RequestSpotFleet", Mode: sandbox.HangAfter, Times: 1})
	r.submit(r.spot(oldImage, 1))
	<-launch.Hit()
	assert.Contains(t, r.run(0, "status").stdout, "No leaks")
	assert.Len(t, r.cloud.LiveFleets(), 1)
}

func TestATagIsNeverPutInACommand(t *testing.T) {
	r := newRig(t)
	id := r.cloud.AddSpotFleet(oldImage, 0, sandbox.Tags{model.TagOwner: "default", model.TagName: "a; echo b"})
	leak := r.leaks(id)[0]
	assert.Empty(t, leak.Adopt+leak.Retire)
	assert.Contains(t, leak.Message, "remove that tag")

	r.cloud.EditFleet(id, func(f *sandbox.Fleet) { delete(f.Tags, model.TagName) })
	r.terms.Adopted, r.terms.Destroyed = []string{id}, true
	r.eventually("its commands", func() bool { return r.leaks(id)[0].Retire != "" })
	r.shell(r.leaks(id)[0].Retire)
	assert.Empty(t, r.cloud.LiveFleets())
}

func TestStatusSaysWhenLeaksWereNotChecked(t *testing.T) {
	r := newRig(t)
	r.serving(r.spot(oldImage, 1))
	unchecked := func(why string) {
		got := r.run(0, "status")
		assert.Contains(t, got.stdout, r.id)
		assert.NotContains(t, got.stdout, "No leaks")
		assert.Regexp(t, "leaks were not checked: .*"+why, got.stderr)
	}
	r.eventually("its listing", func() bool { return strings.Contains(r.run(0, "status", "--leaks=false").stdout, r.id) })
	r.cloud.Inject(sandbox.Fault{Action: "DescribeInstances", Mode: sandbox.Denied})
	unchecked("DescribeInstances")
	r.stopWorker()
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
	r := newRig(t)
	stray := r.cloud.AddInstance(sandbox.Instance{Tags: sandbox.Tags{model.TagOwner: "default"}})
	ctx, interrupt := context.WithTimeout(t.Context(), patience)
	defer interrupt()
	screen := interrupter{stray, interrupt}
	exit := starter.Run(ctx, starter.Options{
		Args: []string{"status", "--watch"}, Stdout: screen, Stderr: screen, Attach: &starter.Local{Client: temporal, Temporal: r.settings.Temporal},
	})
	assert.Zero(t, exit)
	assert.ErrorIs(t, ctx.Err(), context.Canceled)
}
