package release

import (
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/checks"
	"github.com/interlock-ops/interlock/internal/domain/release"
	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/rig"
)

const approval = "{name: go, approve: {timeout: 1h}}"

func migrationID(r rig.ReleaseRig, version string) string {
	return "migration/" + r.Region + "/prod-db/schema/" + version
}

func deployID(r rig.ReleaseRig, service string) string {
	return "deploy/" + r.Region + "/" + rig.ServiceCluster + "/" + service
}

func statusOf(r rig.ReleaseRig, id string) core.Status {
	return rig.Decode[core.Status](r, r.Interlock(0, "status", id, "-o", "json").Stdout)
}

func TestAReleaseTakesItsStepsInOrderAndOnlyOnce(t *testing.T) {
	r := rig.NewIdle(t).WithShop("api", "web")
	chat := &rig.Chat{Posts: 2}
	webhook := httptest.NewServer(chat)
	defer webhook.Close()
	r.Settings.Webhook.URL = webhook.URL
	r.StartWorker()
	network := "{name: network, apply: [{kind: Ready, name: network, subnetIds: [" + sandbox.PublicSubnet + "]}]}"
	spec := r.Shop("1.0", network, r.Migrate("42", rig.Logged), approval, r.Deploys("services", r.Build("api"), r.Build("web")), r.Bake("500ms"))

	plan := r.Expect(0, r.Try(spec.String(), "plan", "-f", "-")).Stdout
	assert.Regexp(t, `(?s)step schema: migration/.*step go: wait up to 1h for approval.*step services: deploy/.*/web: .*step bake: wait for 1 check for 500ms`, plan)
	assert.Zero(t, r.Writes())

	r.Submit(spec)
	asking := r.Await(core.Waiting, core.AwaitingApproval)
	assert.Equal(t, []string{"real"}, r.Runs())
	assert.Zero(t, r.Cloud.Record().Count("UpdateService"))
	r.Eventually("the webhook to ask", func() bool { return len(chat.Texts()) > 0 })
	assert.Contains(t, chat.Texts()[0], "*Needs approval* "+r.ID+": `version 1.0 waits for approval at the step go")
	assert.Contains(t, r.Interlock(rig.ExitInvalid, "approve", r.ID, "--version", "0.9").Stderr, "it is version 1.0 that waits")
	r.Shell(r.Suggested(asking.Next, "approve") + " --reason 'it looks right'")

	assert.Equal(t, release.Released, r.Control(0, "wait").Reason)
	assert.Equal(t, []string{"api:2", "web:2"}, r.Running())
	assert.Regexp(t, "Approved: approved by .*@.*: it looks right", r.History())
	assert.Equal(t, core.Deployed, statusOf(r, deployID(r, "web")).Reason)
	r.Eventually("the webhook to hear of the answer", func() bool { return len(chat.Texts()) > 1 })
	assert.NotContains(t, chat.Texts()[1], "Recovered")

	writes := r.Writes()
	assert.Equal(t, release.AlreadyReleased, r.Apply(0, spec).Reason)
	assert.Contains(t, r.Expect(0, r.Try(spec.String(), "plan", "-f", "-")).Stdout, "Nothing would change")
	assert.Equal(t, writes, r.Writes())
	r.ReplayHistories("release")
}

func TestNothingStartsUnlessEveryStepCanWork(t *testing.T) {
	r := rig.New(t).WithShop("web")
	migrate := r.Migrate("42", rig.Logged)
	for definition, reason := range map[string]core.Reason{"web:9": core.InvalidRevision, "wbe:1": core.ServiceNotFound} {
		spec := r.Shop("1", migrate, r.Deploys("services", definition))
		assert.Equal(t, reason, r.Apply(rig.ExitInvalid, spec).Reason)
		assert.Contains(t, r.Expect(rig.ExitHalted, r.Try(spec.String(), "plan", "-f", "-")).Stdout, reason)
	}

	misspelt := r.Apply(rig.ExitHalted, r.Shop("1", migrate, strings.Replace(r.Bake("1m"), "5xx", "5x", 1)))
	assert.Equal(t, checks.Unknown, misspelt.Reason)
	assert.Contains(t, misspelt.Message, "shop-5x, which CloudWatch does not list")
	assert.Contains(t, r.Control(rig.ExitFailed, "abort").Message, "it had started nothing")
	assert.Equal(t, core.NothingSelected, r.Control(rig.ExitInvalid, "rollback").Reason)

	r.StopWorker()
	r.Settings.Limits.Clusters = []string{"other"}
	r.StartWorker()
	assert.Equal(t, core.NotAllowed, r.Apply(rig.ExitInvalid, r.Shop("1", migrate, r.Deploys("services", "web:1"))).Reason)
	assert.Zero(t, r.Writes())
}

func TestAFailedMigrationHoldsTheDeploysBackAndTakesControls(t *testing.T) {
	r := rig.New(t).WithShop("web")
	// It fails twice, and then works.
	spec := r.Shop("1", r.Migrate("42", rig.Logged, `[ "$(wc -l < "$DIR/log")" -gt 2 ]`), r.Deploys("services", r.Build("web"))).With("rollback", "true")
	halted := r.Apply(rig.ExitHalted, spec)
	own := statusOf(r, migrationID(r, "42"))
	assert.Equal(t, core.MigrationFailed, halted.Reason)
	assert.Contains(t, halted.Message, own.Message)
	require.NotEmpty(t, own.Halt.Remedy)
	assert.Contains(t, halted.Next, own.Halt.Remedy)

	assert.Equal(t, halted.Halt.ID, r.Apply(rig.ExitHalted, spec).Halt.ID, "to apply it again is no retry")
	assert.NotEqual(t, halted.Halt.ID, r.Control(rig.ExitHalted, "retry").Halt.ID)
	assert.Len(t, r.Runs(), 2)
	assert.Zero(t, r.Cloud.Record().Count("UpdateService"))

	r.Interlock(0, "retry", migrationID(r, "42"))
	r.Await(core.Succeeded, release.Released)
	assert.Equal(t, []string{"web:2"}, r.Running())
	r.ReplayHistories("release-halts")
}

func TestAStepThatSomebodyElseTakesOverHalts(t *testing.T) {
	r := rig.New(t).WithShop("web")
	letGo := r.HoldRuns()
	spec := r.Whole("42")
	r.Submit(spec)
	r.AwaitRuns(1)
	r.TerminateWorkflow(migrationID(r, "42"))
	assert.Equal(t, release.StepInterrupted, r.Control(rig.ExitHalted, "wait").Reason)

	// A later run under the same id is not the one that the step started.
	letGo()
	r.Expect(0, r.Try(r.Shop("42", r.Migrate("42", `echo 42 >> "$DIR/log"`, rig.Held)).With("name", "other").String(), "apply", "-f", "-", "--wait"))
	assert.Equal(t, release.StepInterrupted, r.Status().Reason)
	assert.Equal(t, release.Released, r.Control(0, "retry").Reason)
	assert.Equal(t, []string{"42"}, r.Runs())
}

func TestAnUnansweredOrRejectedReleaseFails(t *testing.T) {
	r := rig.New(t).WithShop("web")
	deploy := r.Deploys("services", r.Build("web"))
	assert.Equal(t, release.ApprovalTimedOut, r.Apply(rig.ExitFailed, r.Shop("1", "{name: go, approve: {timeout: 200ms}}", deploy)).Reason)

	r.Submit(r.Shop("1", approval, deploy))
	r.Await(core.Waiting, core.AwaitingApproval)
	rejected := r.Control(rig.ExitFailed, "reject", "--reason", "not on a Friday")
	assert.Equal(t, core.Rejected, rejected.Reason)
	assert.Contains(t, rejected.Message, "not on a Friday")
	assert.Zero(t, r.Writes())
}

func TestABakeWithoutAResultNeitherPassesNorRollsBack(t *testing.T) {
	r := rig.New(t).WithShop("web")
	r.SetAlarm("INSUFFICIENT_DATA")
	bake := strings.Replace(r.Bake("1h"), "for:", "timeout: 1500ms, for:", 1)
	r.Submit(r.Shop("1", r.Deploys("services", r.Build("web")), bake).With("rollback", "true"))
	assert.Contains(t, r.Interlock(rig.ExitInvalid, "approve", r.ID).Stderr, "not waiting for approval")
	halted := r.Control(rig.ExitHalted, "wait")
	assert.Equal(t, checks.Unknown, halted.Reason)
	assert.Equal(t, []string{"web:2"}, r.Running())

	assert.Equal(t, release.Released, r.Control(0, "override", "--proof", "Checks", "--reason", "no traffic at night").Reason)
	assert.Regexp(t, "Checks: waived by .*: no traffic at night", r.History())
}

func TestANewerVersionWaitsForASafePoint(t *testing.T) {
	r := rig.New(t).WithShop("web")
	letGo := r.HoldRuns()
	first, second := r.Whole("1"), r.Whole("2")
	r.Submit(first)
	r.AwaitRuns(1)
	r.Submit(second)
	assert.Contains(t, r.Await(core.Waiting, release.Stopping).Message, "version 2 waits for what version 1 has started")
	letGo()
	assert.Equal(t, release.Released, r.Control(0, "wait").Reason)
	assert.Equal(t, []string{"1", "2"}, r.Runs())
	assert.Equal(t, []string{"web:3"}, r.Running())
	assert.Equal(t, 1, r.Cloud.Record().Count("UpdateService"), "version 1 was never deployed")

	// The pipeline of version 1 is run again.
	assert.Equal(t, core.OutOfOrder, r.Apply(rig.ExitHalted, first).Reason)
	assert.Equal(t, []string{"web:3"}, r.Running())
	r.Control(0, "override", "--proof", "InOrder", "--reason", "back to 1")
	assert.Equal(t, []string{"web:2"}, r.Running())
	assert.Equal(t, []string{"1", "2"}, r.Runs())
	r.ReplayHistories("release-versions")
}

func TestAFixSupersedesAHaltedVersionAndAStaleOneDoesNot(t *testing.T) {
	r := rig.New(t).WithShop("web")
	broken := r.Shop("1", r.Migrate("1", "false"))
	r.Apply(rig.ExitHalted, broken)
	r.Submit(r.Shop("2", r.Migrate("2", rig.Logged), approval))
	r.Await(core.Waiting, core.AwaitingApproval)
	assert.Equal(t, core.Aborted, statusOf(r, migrationID(r, "1")).Phase, "nobody can retry it by mistake")

	assert.Contains(t, r.Expect(rig.ExitInvalid, r.Try(broken.String(), "apply", "-f", "-")).Stderr, "followed by version 2")
	assert.Contains(t, r.Interlock(rig.ExitInvalid, "rollback", r.ID, "--version", "1").Stderr, "the latest version is 2")
	assert.Equal(t, release.Released, r.Control(0, "approve").Reason)
}

func TestATerminatedReleaseResumesWithoutRepeatingAnything(t *testing.T) {
	r := rig.New(t).WithShop("api", "web")
	forced := strings.Replace(r.Deploys("api", r.Build("api")), "kind: Deploy", "kind: Deploy, force: true", 1)
	letGo := r.HoldRuns()
	spec := r.Shop("1", forced, approval, r.Migrate("42", rig.Logged, rig.Held), r.Deploys("web", r.Build("web")))
	r.Submit(spec)
	r.Await(core.Waiting, core.AwaitingApproval)
	r.Interlock(0, "approve", r.ID)
	r.AwaitRuns(1)
	r.TerminateWorkflow(r.ID)
	letGo()

	assert.Equal(t, release.Released, r.Apply(0, spec).Reason)
	assert.Equal(t, 2, r.Cloud.Record().Count("UpdateService"))
	assert.Len(t, r.Runs(), 1)

	// So does one that is reset to before its last deploy.
	_, err := r.Reset(r.ID, slices.Min)
	require.NoError(t, err)
	r.Control(0, "wait")
	assert.Equal(t, 2, r.Cloud.Record().Count("UpdateService"))
}
