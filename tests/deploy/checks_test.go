package deploy

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/checks"
	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/rig"
)

// checked has an alarm for its check, and rolls back at that alarm's second reading.
func checked(r rig.ServiceRig, revision, bake string) rig.Spec {
	return r.Deploy(revision, "").With("checks", "[{name: errors, alarm: web-5xx}]").
		With("bake", bake).With("failAfter", "1ms").With("rollback", "true")
}

func setAlarm(r rig.ServiceRig, state string) {
	r.Cloud.SetAlarm(sandbox.Alarm{Name: "web-5xx", State: state})
}

func TestAnAlarmDuringTheBakeRollsBack(t *testing.T) {
	r := onFargate(rig.NewIdle(t))
	setAlarm(r, "OK")
	r.Submit(checked(r, "web:2", ""))
	r.Await(core.Waiting, core.Baking)
	setAlarm(r, "INSUFFICIENT_DATA")
	r.Await(core.Waiting, checks.Unknown)
	r.AfterMore("DescribeAlarms")
	r.RequireOnly("web:2", 2)

	setAlarm(r, "ALARM")
	status := r.Control(rig.ExitFailed, "wait")
	assert.Equal(t, core.RolledBack, status.Reason)
	assert.Contains(t, status.Message, "the check errors fails")
	r.RequireOnly("web:1", 2)
	r.ReplayHistories("deploy-alarm")
}

func TestAHotfixGoesOutWhileTheAlarmFires(t *testing.T) {
	r := onFargate(rig.NewIdle(t))
	setAlarm(r, "OK")
	r.Submit(checked(r, "web:2", "").With("rollback", ""))
	r.Await(core.Waiting, core.Baking)
	setAlarm(r, "ALARM")
	r.Await(core.Halted, checks.Failing)

	fix := r.Revision("app:3", time.Second)
	hotfix := checked(r, fix, "100ms")
	assert.Contains(t, r.Expect(0, r.Try(hotfix.String(), "plan", "-f", "-")).Stdout, "the check errors fails")
	r.Submit(hotfix)
	awaitServiceMessage(r, "did not pass before this deployment either")
	r.AfterMore("DescribeAlarms")
	setAlarm(r, "OK")
	status := r.Control(0, "wait")
	r.RequireOnly(fix, 2)
	assert.Equal(t, "web:1 to "+fix, revisions(r, status), "web:2 never passed its checks")
	assert.Contains(t, r.History(), "every check passes: errors")
	r.ReplayHistories("deploy-checked")
}

func TestACheckWithNoResultHaltsAndRollsNothingBack(t *testing.T) {
	r := onFargate(rig.NewIdle(t))
	r.Cloud.Inject(sandbox.Fault{Action: "DescribeAlarms", Mode: sandbox.Denied})
	assert.Equal(t, checks.Unknown, r.Apply(rig.ExitHalted, checked(r, "web:2", "")).Reason)
	assert.Equal(t, core.Deployed, r.Control(0, "override", "--proof", "Checks", "--reason", "the dashboard is green").Reason)
	assert.Contains(t, r.History(), "the dashboard is green")
	r.RequireOnly("web:2", 2)
	r.ReplayHistories("deploy-waived")
}

func TestTheWorkersLimitsApplyToADeploysChecks(t *testing.T) {
	base := rig.NewIdle(t)
	base.Settings.Limits.CheckHosts = config.AllowList{"prometheus"}
	r := onFargate(base)
	spec := r.Deploy("web:2", "").With("checks", "[{name: up, http: {url: 'http://127.0.0.1:1'}}]")
	assert.Contains(t, r.Apply(rig.ExitInvalid, spec).Message, "limits.checkHosts")
	assert.Zero(t, r.Writes())
}
