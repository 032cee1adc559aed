package worker

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"
	temporalclient "go.temporal.io/sdk/client"
	temporalworker "go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/interlock-ops/interlock/client"
	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/rig"
)

// clientRig uses an installation through package client, as a Go program does.
type clientRig struct {
	*rig.Rig
	client *client.Client
}

func newClientRig(t *testing.T) clientRig {
	t.Helper()
	return withClient(rig.New(t))
}

func withClient(r *rig.Rig) clientRig {
	r.Helper()
	c, err := client.New(rig.Temporal, client.Options{TaskQueue: r.Settings.Temporal.TaskQueue, By: "a program"})
	require.NoError(r, err)
	r.Eventually("the worker", func() bool { return c.CheckWorker(r.Context()) == nil })
	return clientRig{r, c}
}

// ctx ends a call that hangs.
func (r clientRig) ctx() context.Context {
	ctx, cancel := context.WithTimeout(r.Context(), rig.Timeout)
	r.Cleanup(cancel)
	return ctx
}

func (r clientRig) parsed(s rig.Spec) config.Spec {
	r.Helper()
	parsed, err := config.Parse([]byte(s.String()), "", "")
	require.NoError(r, err)
	return parsed
}

// accepted requires that a spec or a control was taken.
func (r clientRig) accepted(op *client.Operation, err error) *client.Operation {
	r.Helper()
	require.NoError(r, err)
	return op
}

func (r clientRig) applied(s rig.Spec) *client.Operation {
	r.Helper()
	return r.accepted(r.client.Apply(r.ctx(), r.parsed(s)))
}

// outcome waits, and requires an error, which may be nil.
func (r clientRig) outcome(want error, op *client.Operation) client.Status {
	r.Helper()
	status, err := op.Wait(r.ctx())
	require.ErrorIs(r, err, want)
	return status
}

// noEgress is a spec that always halts.
func (r clientRig) noEgress() rig.Spec { return r.Subnets(sandbox.PrivateSubnet, "{timeout: 200ms}") }

func TestClientAppliesWaitsAndReads(t *testing.T) {
	r := newClientRig(t)
	op := r.applied(r.Spot(rig.OldImage, 2))
	var events []client.Event
	op.OnEvent = func(event client.Event) { events = append(events, event) }
	steady := r.outcome(nil, op)
	assert.Equal(t, client.Steady, steady.Phase)
	r.Only(rig.OldImage, 2)

	status, err := r.client.Status(r.ctx(), r.ID)
	require.NoError(t, err)
	assert.Equal(t, 2, status.Size.Target)
	history, err := r.client.History(r.ctx(), r.ID)
	require.NoError(t, err)
	require.NotEmpty(t, events)
	assert.Subset(t, history, events)
	assert.GreaterOrEqual(t, events[len(events)-1].Seq, steady.Seq)
	r.Eventually("the listing", func() bool {
		listed, err := r.client.List(r.ctx())
		require.NoError(t, err)
		return slices.ContainsFunc(listed, func(row client.Listed) bool { return row.ID == r.ID && row.Phase == client.Steady })
	})

	opened := r.accepted(r.client.Open(r.ctx(), r.ID))
	assert.Equal(t, client.Steady, r.outcome(nil, opened).Phase)
	_, err = r.client.Open(r.ctx(), r.ID+"-mistyped")
	require.ErrorIs(t, err, client.ErrNotFound)
}

func TestClientTellsThatItsSpecWasSuperseded(t *testing.T) {
	r := newClientRig(t)
	first := r.applied(r.noEgress())
	r.outcome(client.ErrHalted, first)
	second := r.applied(r.Subnets(sandbox.PublicSubnet, ""))

	assert.Equal(t, client.Succeeded, r.outcome(nil, second).Phase)
	r.outcome(client.ErrSuperseded, first)
}

func TestClientFollowsTheRunThatItStarted(t *testing.T) {
	r := newClientRig(t)
	passing := r.parsed(r.Subnets(sandbox.PublicSubnet, ""))
	first := r.accepted(r.client.Submit(r.ctx(), passing, "release-1"))
	stored := first.Ref()
	r.outcome(nil, first)

	repeat := r.accepted(r.client.Submit(r.ctx(), passing, "release-1"))
	assert.Equal(t, first.Ref().RunID, repeat.Ref().RunID, "a repeated request starts nothing")

	r.outcome(client.ErrHalted, r.applied(r.noEgress()))
	assert.Equal(t, client.Succeeded, r.outcome(nil, r.client.Resume(stored)).Phase)
}

func TestClientTellsOfRefusals(t *testing.T) {
	idle := rig.NewIdle(t)
	idle.Settings.Limits.NoInlineCommands = true
	early, err := client.New(rig.Temporal, client.Options{TaskQueue: idle.Settings.Temporal.TaskQueue})
	require.NoError(t, err)
	_, err = early.Apply(t.Context(), &config.Ready{Name: "early", Region: idle.Region, SubnetIDs: []string{"subnet-1"}})
	require.ErrorIs(t, err, client.ErrNoWorker)

	idle.StartWorker()
	r := withClient(idle)
	_, err = r.client.Status(r.ctx(), "ready/"+r.Region+"/early")
	require.ErrorIs(t, err, client.ErrNotFound, "nothing was sent")

	_, err = r.client.Apply(r.ctx(), &config.Ready{Name: "nowhere"})
	require.ErrorIs(t, err, client.ErrInvalid)
	require.ErrorAs(t, err, new(config.Faults))
	_, err = r.client.Apply(r.ctx(), r.parsed(r.WithDatabase(sandbox.Instance{}).Version("1", rig.Logged).With("parameters", "{PASSWORD: "+password+"}")))
	require.ErrorIs(t, err, client.ErrInvalid)
	require.ErrorContains(t, err, "seems to hold a secret")

	r.ID = "fleet/" + r.Region + "/render"
	withCommands := r.Spot(rig.OldImage, 1)
	_, err = r.client.Apply(r.ctx(), r.parsed(withCommands))
	require.ErrorIs(t, err, client.ErrRefused)
	var ended *client.OutcomeError
	require.ErrorAs(t, err, &ended)
	assert.Equal(t, core.NotAllowed, ended.Status.Reason)

	r.outcome(nil, r.applied(withCommands.With("drain", "")))
	_, err = r.client.Apply(r.ctx(), r.parsed(withCommands))
	require.ErrorIs(t, err, client.ErrRefused)
	var refused *client.RefusedError
	require.ErrorAs(t, err, &refused)
	assert.Contains(t, refused.Message, "limits.inlineCommands")
}

func TestClientRetriesOverridesAndAborts(t *testing.T) {
	r := newClientRig(t)
	first := r.outcome(client.ErrHalted, r.applied(r.noEgress()))
	retry := client.RetryOptions{HaltID: first.Halt.ID}
	second := r.outcome(client.ErrHalted, r.accepted(r.client.Retry(r.ctx(), r.ID, retry)))
	assert.NotEqual(t, first.Halt.ID, second.Halt.ID)
	_, err := r.client.Retry(r.ctx(), r.ID, retry)
	require.ErrorIs(t, err, client.ErrRefused, "that halt is over")

	waiver := client.Waiver{Proof: core.ProofEgress, Reason: "there is a proxy"}
	r.outcome(nil, r.accepted(r.client.Override(r.ctx(), r.ID, waiver)))
	assert.Contains(t, r.History(), "by a program because: there is a proxy")
	assert.Empty(t, r.accepted(r.client.Retry(r.ctx(), r.ID, retry)).Ref().RequestID, "there is nothing to retry")
	_, err = r.client.Override(r.ctx(), r.ID, waiver)
	require.ErrorIs(t, err, client.ErrRefused)

	r.outcome(client.ErrHalted, r.applied(r.noEgress()))
	assert.Equal(t, client.Aborted, r.outcome(client.ErrFailed, r.accepted(r.client.Abort(r.ctx(), r.ID))).Phase)

	status, err := r.applied(r.Subnets("subnet-0missing", "")).AbortUnlessBegun(r.ctx(), "when it gave up")
	require.ErrorIs(t, err, client.ErrFailed)
	assert.Contains(t, status.Message, "aborted by a program, when it gave up")
}

func TestClientScalesAdoptsAndDestroys(t *testing.T) {
	r := newClientRig(t)
	handMade := r.Cloud.AddSpotFleet(rig.OldImage, 1, nil)
	r.Terms.Adopted = []string{handMade}
	fleet := r.applied(r.Spot(rig.NewImage, 1))
	r.outcome(nil, fleet)
	_, err := fleet.AbortUnlessBegun(r.ctx(), "when it gave up")
	require.ErrorIs(t, err, client.ErrRefused)

	r.outcome(nil, r.accepted(r.client.Adopt(r.ctx(), r.ID, handMade)))
	assert.Empty(t, r.Cloud.Instances(handMade))
	r.outcome(nil, r.accepted(r.client.Scale(r.ctx(), r.ID, 2)))
	r.Only(rig.NewImage, 2)

	r.Terms.Destroyed = true
	assert.Equal(t, core.Destroyed, r.outcome(nil, r.accepted(r.client.Destroy(r.ctx(), r.ID))).Reason)
	assert.Empty(t, r.Cloud.Instances(""))
	_, err = r.client.Destroy(r.ctx(), r.ID)
	require.ErrorIs(t, err, client.ErrUnmanaged)
	_, err = r.client.Scale(r.ctx(), r.ID, 1)
	require.ErrorIs(t, err, client.ErrEnded)
}

// It has a Temporal of its own, since a client without the key can list nothing in a namespace that has encrypted workflows.
func TestClientSendsOnlyWhatTheWorkerCanRead(t *testing.T) {
	r := clientRig{Rig: rig.NewIdle(t)}
	key := keyFile(t)
	d := r.UseDev(append(r.Cloud.Env(), key)...)
	dial := func(keyFile string) *client.Client {
		options := client.Options{Address: "127.0.0.1:" + d.Port, EncryptionKeyFile: keyFile}
		c, err := client.Dial(r.ctx(), temporalclient.Options{}, options)
		require.NoError(t, err)
		t.Cleanup(c.Temporal().Close)
		return c
	}
	r.client = dial(pathIn(key))
	r.Eventually("the worker", func() bool { return r.client.CheckWorker(t.Context()) == nil })

	for _, other := range []string{"", pathIn(keyFile(t))} {
		_, err := dial(other).Apply(r.ctx(), r.parsed(r.noEgress()))
		require.ErrorIs(t, err, client.ErrEncryption)
	}
	_, err := r.client.Status(r.ctx(), r.ID)
	require.ErrorIs(t, err, client.ErrNotFound, "nothing was sent")

	r.outcome(client.ErrHalted, r.applied(r.noEgress()))
	_, err = dial("").Abort(r.ctx(), r.ID)
	require.ErrorIs(t, err, client.ErrEncryption)

	plain, err := temporalclient.Dial(temporalclient.Options{HostPort: "127.0.0.1:" + d.Port})
	require.NoError(t, err)
	defer plain.Close()
	started, err := plain.GetWorkflowHistory(r.ctx(), r.ID, "", false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT).Next()
	require.NoError(t, err)
	input := started.GetWorkflowExecutionStartedEventAttributes().GetInput().GetPayloads()[0]
	assert.Equal(t, "binary/encrypted", string(input.GetMetadata()["encoding"]))
}

// told is what a user's workflow has learnt.
type told struct {
	Halts               []client.Status
	Last                client.Status
	Error               string
	Superseded, Refused bool
}

// usersWorkflow runs an operation, and goes on waiting after each halt.
func usersWorkflow(ctx workflow.Context, text json.RawMessage) (told, error) {
	var learnt told
	err := workflow.SetQueryHandler(ctx, "halts", func() ([]client.Status, error) { return learnt.Halts, nil })
	if err != nil {
		return learnt, err
	}
	spec, err := config.Parse(text, "", "")
	if err != nil {
		return learnt, err
	}
	op, err := client.StartFromWorkflow(ctx, spec)
	if err != nil {
		return learnt, err
	}
	learnt.Last, err = op.Wait(ctx)
	for errors.Is(err, client.ErrHalted) {
		learnt.Halts = append(learnt.Halts, learnt.Last)
		learnt.Last, err = op.Wait(ctx)
	}
	if err != nil {
		learnt.Error = err.Error()
	}
	learnt.Superseded = errors.Is(err, client.ErrSuperseded)
	learnt.Refused = errors.As(err, new(*client.RefusedError))
	return learnt, nil
}

// startUsersWorkflow runs it on a worker and a task queue that are the user's own.
func (r clientRig) startUsersWorkflow(s rig.Spec) temporalclient.WorkflowRun {
	r.Helper()
	queue := "users-" + rand.Text()
	own := temporalworker.New(rig.Temporal, queue, temporalworker.Options{DeadlockDetectionTimeout: rig.Timeout})
	own.RegisterWorkflow(usersWorkflow)
	r.client.RegisterActivities(own)
	require.NoError(r, own.Start())
	r.Cleanup(own.Stop)

	options := temporalclient.StartWorkflowOptions{TaskQueue: queue}
	run, err := rig.Temporal.ExecuteWorkflow(r.ctx(), options, usersWorkflow, r.Canonical(s))
	require.NoError(r, err)
	return run
}

// awaitHalt returns the nth halt that a user's workflow learns of.
func (r clientRig) awaitHalt(run temporalclient.WorkflowRun, n int) client.Status {
	r.Helper()
	var halts []client.Status
	r.Eventually("the workflow to learn of a halt", func() bool {
		answer, err := rig.Temporal.QueryWorkflow(r.ctx(), run.GetID(), "", "halts")
		return err == nil && answer.Get(&halts) == nil && len(halts) >= n
	})
	return halts[n-1]
}

func (r clientRig) toldBy(run temporalclient.WorkflowRun) (learnt told) {
	r.Helper()
	require.NoError(r, run.Get(r.ctx(), &learnt))
	return learnt
}

func TestAUsersWorkflowLearnsOfEachHaltOnce(t *testing.T) {
	r := newClientRig(t)
	run := r.startUsersWorkflow(r.noEgress())
	first := r.awaitHalt(run, 1)
	assert.Equal(t, core.NoRoute, first.Reason)
	assert.Contains(t, first.Message, "has no default route")
	assert.Contains(t, first.Next, "interlock retry "+r.ID)

	r.Interlock(0, "retry", r.ID)
	assert.NotEqual(t, first.Halt.ID, r.awaitHalt(run, 2).Halt.ID)
	r.Interlock(0, "override", r.ID, "--proof", "Egress", "--reason", "there is a proxy")

	learnt := r.toldBy(run)
	assert.Empty(t, learnt.Error)
	assert.Equal(t, client.Succeeded, learnt.Last.Phase)
	assert.Len(t, learnt.Halts, 2)
}

func TestAUsersWorkflowJoinsAHaltAndIsSuperseded(t *testing.T) {
	r := newClientRig(t)
	halted := r.Apply(rig.ExitHalted, r.noEgress())
	run := r.startUsersWorkflow(r.noEgress())
	assert.Equal(t, halted.Halt, r.awaitHalt(run, 1).Halt)

	r.Apply(0, r.Subnets(sandbox.PublicSubnet, ""))
	learnt := r.toldBy(run)
	assert.True(t, learnt.Superseded, learnt.Error)
}

func TestAUsersWorkflowIsRefusedByABusyOperation(t *testing.T) {
	r := newClientRig(t)
	r.Submit(r.Subnets("subnet-0missing", ""))
	learnt := r.toldBy(r.startUsersWorkflow(r.Subnets(sandbox.PublicSubnet, "")))
	assert.True(t, learnt.Refused)
	assert.Contains(t, learnt.Error, "still running with another spec")
}

func TestAUsersWorkflowWaitsForItsOwnSpecOfAnOpenFleet(t *testing.T) {
	r := newClientRig(t)
	r.Serving(r.Spot(rig.OldImage, 1))
	learnt := r.toldBy(r.startUsersWorkflow(r.Spot(rig.NewImage, 1)))
	assert.Empty(t, learnt.Error)
	assert.Equal(t, client.Steady, learnt.Last.Phase)
	assert.Equal(t, 2, learnt.Last.ObservedGeneration)
	r.Only(rig.NewImage, 1)
	assert.False(t, r.Status().Phase.Closed(), "the fleet outlives the workflow")
}
