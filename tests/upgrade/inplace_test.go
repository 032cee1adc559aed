package upgrade

import (
	"regexp"
	"slices"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/drain"
	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/rig"
	"github.com/interlock-ops/interlock/tests/testbed"
)

// upgradeInPlace kills the released `interlock dev` in the middle of everything, and finishes it all on the present one.
func upgradeInPlace(base upgradeRig) {
	r := &inPlaceRig{upgradeRig: base, dataDir: base.TempDir(), port: testbed.FreePort(base.T)}
	r.service = r.WithService(2, sandbox.Service{Desired: 2})
	r.StopWorker() // The service came with one, inside this process.
	r.db = r.WithDatabase(sandbox.Instance{})
	releaseCommands := r.db.HoldRuns()

	old := r.startDev(r.released)
	// The order is that of finishing. A place that was lost has all the time until the last to show.
	finishes := []func(){
		r.beginHook(), r.beginReady(), r.beginDeploy(), r.beginMigration(), r.beginScaleDown(), r.beginFleet(),
		r.beginHaltedDrain(), r.beginEviction(), r.beginWarning(), r.beginDrainedWarning(), r.beginMaintenance(),
		r.beginKeptDrain(), r.beginBudgetWait(),
	}
	r.AwaitEmptyQueue() // A message that came again could make up for a cause that was lost.
	for _, work := range r.begun {
		work.history = r.eventsOf(work.status.ID)
	}

	old.Kill()
	r.oldHeartbeats = r.Cloud.Actions()[0].Heartbeats
	r.startDev("interlock")
	r.wakeShards()
	for _, work := range r.begun {
		r.assertStandsAsBefore(work.status)
		r.assertHistoryKept(work)
	}

	releaseCommands()
	for _, finish := range finishes {
		finish()
	}
	for _, work := range r.begun {
		// A control or a loss gives any other drain a new operation, with a history of its own.
		if work.shownBy == anOpenOperation {
			r.assertHistoryKept(work)
		}
	}
}

// inPlaceRig has a begin method for each piece of work. It leaves that open, and returns what finishes and checks it.
type inPlaceRig struct {
	upgradeRig
	service       rig.ServiceRig
	db            rig.MigrationRig
	dataDir, port string
	begun         []*openWork
	// oldHeartbeats is how many the hook had from the released binary.
	oldHeartbeats int
}

// openWork is what the released binary showed of an operation or a drain.
type openWork struct {
	status  core.Status
	history []core.Event
	shownBy historySource
}

// historySource is where `history` gets its events. A shard words its own anew each time, from the drain's state.
type historySource int

const (
	anOpenOperation historySource = iota
	// anEndedOperation is that of a kept drain. The shard adds the last event.
	anEndedOperation
	theShardAlone
)

// startDev also has the rig's commands run by that program.
func (r *inPlaceRig) startDev(program string) *testbed.Process {
	callerEnv := testbed.Env(r.T, "TEMPORAL_ADDRESS=127.0.0.1:"+r.port)
	r.Command = func(stdin string, args ...string) rig.Result {
		return rig.Execute(r.T, callerEnv, stdin, program, args...)
	}
	env := testbed.Env(r.T, slices.Concat(r.Cloud.Env(), rig.Quick, r.workerEnv)...)
	uiPort := testbed.FreePort(r.T)
	return testbed.Start(r.T, env, uiPort, program, "dev", "--data-dir", r.dataDir, "--port", r.port, "--ui-port", uiPort)
}

// track notes how an operation stands, and returns what makes it the rig's again.
func (r *inPlaceRig) track(shownBy historySource, status core.Status) (resume func()) {
	r.begun = append(r.begun, &openWork{status: status, shownBy: shownBy})
	return func() { r.ID = status.ID }
}

// wakeShards has each shard handle a notice, so that what it shows next has been through the present code.
func (r *inPlaceRig) wakeShards() {
	const shards = 4 // The released shards hold instances by this number, so it cannot change.
	strangers := map[int]string{}
	for len(strangers) < shards {
		id := r.Cloud.AddInstance(sandbox.Instance{})
		strangers[drain.ShardOf(id)] = id
	}
	for _, id := range strangers {
		r.Warn(2*time.Minute, id)
	}
	for _, id := range strangers {
		r.AwaitDrain(id, core.Succeeded, core.NoticeIgnored)
	}
}

func (r *inPlaceRig) eventsOf(id string) []core.Event {
	r.Helper()
	return rig.Decode[[]core.Event](r, r.Interlock(0, "history", id, "-o", "json").Stdout)
}

func (r *inPlaceRig) assertStandsAsBefore(before core.Status) {
	r.Helper()
	r.ID = before.ID
	// A step that the kill cut short may show for a moment.
	now := r.Await(before.Phase, before.Reason)
	assert.Equal(r, causesWithTimes(before), causesWithTimes(now), "the causes and deadlines of %s", r.ID)
	if before.Halt != nil {
		assert.Equal(r, before.Halt.Proofs, now.Halt.Proofs, "what an override of %s may waive", r.ID)
	}
}

var timestamp = regexp.MustCompile(`\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d`)

// causesWithTimes leaves out the wording, which a release may change.
func causesWithTimes(status core.Status) map[string][]string {
	causes := map[string][]string{}
	for _, resource := range status.Resources {
		if resource.Role == "cause" {
			causes[resource.ID] = timestamp.FindAllString(resource.Detail, -1)
		}
	}
	return causes
}

func (r *inPlaceRig) assertHistoryKept(work *openWork) {
	r.Helper()
	id, before := work.status.ID, work.history
	require.NotEmpty(r, before, id)
	now := r.eventsOf(id)
	assert.Subset(r, proofsIn(now), proofsIn(before), "the proofs of %s", id)
	assert.Subset(r, noticeTimes(now), noticeTimes(before), "the notices of %s", id)
	if work.shownBy == theShardAlone {
		return
	}
	if work.shownBy == anEndedOperation {
		before = before[:len(before)-1]
	}
	require.GreaterOrEqual(r, len(now), len(before), "the events of %s", id)
	assert.Equal(r, before, now[:len(before)], "the history of %s", id)
}

func proofsIn(events []core.Event) (proofs []core.Proof) {
	for _, event := range events {
		for _, evidence := range event.Evidence {
			proofs = append(proofs, evidence.Proof)
		}
	}
	return proofs
}

func noticeTimes(events []core.Event) (times []time.Time) {
	for _, event := range events {
		if event.Type == core.EventNoticed {
			times = append(times, event.At)
		}
	}
	return times
}

// trackNotice is track for a drain that has no operation. Its cause must show a deadline.
func (r *inPlaceRig) trackNotice(status core.Status) {
	r.Helper()
	causes := causesWithTimes(status)
	require.Len(r, causes, 1)
	for kind, times := range causes {
		require.NotEmpty(r, times, "the deadline of %s", kind)
	}
	r.track(theShardAlone, status)
}
