package drain

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/observed"
)

var finishFrame = []string{"finish-frame"}

// sentCommands is an instance whose commands were sent a minute ago.
func sentCommands(cause Cause) Instance {
	in := running(cause)
	in.Command = Command{ID: "c-1", Script: core.Digest(finishFrame), SentAt: now.Add(-time.Minute)}
	return in
}

func TestOnlyASuccessThatExitedZeroIsDrained(t *testing.T) {
	in := sentCommands(terminate)
	for invocation, want := range map[*observed.Invocation]core.State{
		nil:                                 core.Pending,
		{}:                                  core.Pending,
		{Status: "InProgress"}:              core.Pending,
		{Status: "SomethingNew"}:            core.Pending,
		{Status: "Success"}:                 core.Met,
		{Status: "Success", ExitCode: -1}:   core.Blocked,
		{Status: "Success", ExitCode: 168}:  core.Blocked,
		{Status: "Failed"}:                  core.Blocked,
		{Status: "TimedOut"}:                core.Blocked,
		{Status: "Cancelled"}:               core.Blocked,
		{Status: "Cancelled", ExitCode: -1}: core.Stale,
	} {
		assert.Equal(t, want, Drained(in, finishFrame, invocation, now).Verdict.State, "%+v", invocation)
	}
	success := &observed.Invocation{Status: "Success"}
	assert.Equal(t, core.Stale, Drained(in, []string{"other"}, success, now).Verdict.State, "other commands ran")
	assert.Equal(t, core.Stale, Drained(running(terminate), finishFrame, nil, now).Verdict.State, "none was sent")

	in.Waivers = []core.Waiver{{Proof: core.ProofUnprotected}}
	assert.False(t, Drained(in, finishFrame, nil, now).Passed(), "a waiver of another proof")
}

func TestAStoppedInstanceIsNotTerminatedWithoutItsCommands(t *testing.T) {
	for name, test := range map[string]struct {
		cause       Cause
		state       string
		halts, lost bool
	}{
		"a termination": {cause: terminate, state: "stopped", halts: true},
		"a scale-in":    {cause: scaleIn, state: "stopped", halts: true},
		"it is kept":    {cause: keep, state: "stopped"},
		"it has gone":   {cause: terminate, state: "terminated"},
		"a hook":        {cause: hook(time.Hour), state: "stopped", lost: true},
	} {
		in := running(test.cause)
		in.State.Name = test.state
		result := Drained(in, finishFrame, nil, now)
		assert.Equal(t, !test.halts, result.Passed(), name)
		assert.Equal(t, test.halts, result.Verdict.Reason == core.InstanceNotRunning, name)
		assert.Equal(t, test.lost, len(result.Lost) == 1, name)
	}
}

func TestASecondRunOfCommandsIsRuledOutOnlyByAFullListingTwoWindowsOn(t *testing.T) {
	d := &Drain{Instance: sentCommands(scaleIn)}
	take(d, Key{Cordon, Commands}, unanswered)
	after := func(wait time.Duration) core.Clock { return core.Clock{Now: now.Add(wait), Lag: clock.Lag} }

	assert.False(t, AllCopiesListed(d.Instance, []string{"c-1"}, after(clock.Lag)).Passed())
	assert.False(t, AllCopiesListed(d.Instance, nil, after(2*clock.Lag)).Passed())
	assert.True(t, AllCopiesListed(d.Instance, []string{"c-1"}, after(2*clock.Lag)).Passed())
}

func TestAnAbortWaitsForCommandsThatMayStillRun(t *testing.T) {
	for name, test := range map[string]struct {
		invocation *observed.Invocation
		over, ran  bool
	}{
		"not listed yet":        {},
		"undelivered":           {invocation: &observed.Invocation{Status: "Pending"}},
		"delayed":               {invocation: &observed.Invocation{Status: "Delayed"}},
		"running":               {invocation: &observed.Invocation{Status: "InProgress"}},
		"being cancelled":       {invocation: &observed.Invocation{Status: "Cancelling"}},
		"cancelled undelivered": {invocation: &observed.Invocation{Status: "Cancelled", ExitCode: -1}, over: true},
		"cancelled as it ran":   {invocation: &observed.Invocation{Status: "Cancelled", ExitCode: 137}, over: true, ran: true},
		"timed out unheard":     {invocation: &observed.Invocation{Status: "TimedOut", ExitCode: -1}, over: true, ran: true},
		"succeeded":             {invocation: &observed.Invocation{Status: "Success"}, over: true, ran: true},
	} {
		result := CommandsOver(sentCommands(terminate), map[string]*observed.Invocation{"c-1": test.invocation}, now)
		assert.Equal(t, test.over, result.Passed(), name)
		assert.Equal(t, test.ran, result.Served.CommandsRan, name)
	}
}
