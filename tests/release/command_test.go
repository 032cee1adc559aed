package release

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/release"
	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/rig"
	"github.com/interlock-ops/interlock/tests/testbed"
)

func TestAPlainApplyOfAMigrationAndADeployIsRefused(t *testing.T) {
	r := rig.New(t).WithShop("web")
	deploy := rig.Spec{"kind": "Deploy", "region": r.Region, "cluster": rig.ServiceCluster, "service": "web", "taskDefinition": r.Build("web")}
	both := r.Version("42", rig.Logged).String() + "---\n" + deploy.String()
	assert.Contains(t, r.Expect(rig.ExitInvalid, r.Try(both, "apply", "-f", "-")).Stderr, "make them steps of a Release")
	assert.Empty(t, r.Cloud.Record().Calls[r.Cloud.Record().Count("GetCallerIdentity"):])
}

func TestASecretInAStepIsNotSent(t *testing.T) {
	r := rig.New(t).WithShop()
	step := strings.Replace(r.Migrate("42", rig.Logged), "kind: Migration", "kind: Migration, parameters: {DB_PASSWORD: hunter2hunter2}", 1)
	assert.Contains(t, r.Expect(rig.ExitInvalid, r.Try(r.Shop("1", step).String(), "apply", "-f", "-")).Stderr, "DB_PASSWORD")
	r.Interlock(rig.ExitInvalid, "status", r.ID)
}

func TestALocalReleaseRollsBackBeforeTheCommandEnds(t *testing.T) {
	r := rig.NewIdle(t).WithShop("web")
	r.Command = func(stdin string, args ...string) rig.Result {
		return rig.Execute(t, testbed.Env(t, append(r.Cloud.Env(), rig.Quick...)...), stdin, "interlock", args...)
	}
	refused := r.Expect(rig.ExitInvalid, r.Try(r.Shop("1", approval).String(), "apply", "-f", "-", "--local"))
	assert.Contains(t, refused.Stderr, "asks for approval")

	r.SetAlarm("ALARM")
	assert.Equal(t, core.RolledBack, r.Apply(rig.ExitFailed, r.Whole("42", r.Bake("1h")).With("rollback", "true"), "--local").Reason)
	assert.Equal(t, []string{"web:1"}, r.Running())
	assert.Equal(t, []string{"42"}, r.Runs())
}

// TestKill9AtEachStepOfARelease relies on the checkers for the order, and for each thing being done once.
func TestKill9AtEachStepOfARelease(t *testing.T) {
	r := rig.NewIdle(t).WithShop("api", "web")
	r.SetAlarm("ALARM")
	worker := r.RunWorker(nil)
	// Each call is made to hang while no worker runs, so that it is the next of its kind.
	crashAt := func(action string, begin func()) {
		call := r.Cloud.Inject(sandbox.Fault{Action: action, Mode: sandbox.HangAfter, Times: 1})
		begin()
		r.Eventually(action, func() bool { return call.Hits() > 0 })
		worker.Kill()
	}
	restart := func() { worker = r.RunWorker(nil) }

	crashAt("DescribeAlarms", func() { r.Submit(r.Whole("42", approval, r.Bake("1h")).With("rollback", "true")) }) // the validation
	crashAt("SendCommand", restart)
	crashAt("PutParameter", restart) // the migration's outcome
	crashAt("UpdateService", restart)
	crashAt("UpdateService", restart)
	restart()
	r.Await(core.Waiting, core.AwaitingApproval)
	worker.Kill()
	require.NoError(t, rig.Temporal.SignalWorkflow(t.Context(), r.ID, "", core.SignalApprove, nil))
	crashAt("DescribeAlarms", restart)
	crashAt("UpdateService", restart) // the rollback
	restart()

	assert.Equal(t, core.RolledBack, r.Control(rig.ExitFailed, "wait").Reason)
	assert.Equal(t, []string{"api:1", "web:1"}, r.Running())
	assert.Equal(t, []string{"42"}, r.Runs())
	assert.Equal(t, 4, r.Cloud.Record().Count("UpdateService"))
}

// runAction runs the GitHub Action's script as a runner would, and returns the summary and the outputs that it wrote.
func runAction(r rig.ReleaseRig, exit int, inputs ...string) (summary, outputs string) {
	r.Helper()
	summaryFile, outputFile := filepath.Join(r.TempDir(), "summary"), filepath.Join(r.TempDir(), "outputs")
	env := r.Env(append(inputs, "GITHUB_STEP_SUMMARY="+summaryFile, "GITHUB_OUTPUT="+outputFile)...)
	r.Expect(exit, rig.Execute(r.T, env, "", "bash", testbed.Shipped("deploy/action/apply.sh")))
	read := func(path string) string {
		text, err := os.ReadFile(path)
		require.NoError(r, err)
		return string(text)
	}
	return read(summaryFile), read(outputFile)
}

func TestTheGitHubActionAppliesAndSummarizes(t *testing.T) {
	r := rig.New(t).WithShop("web")
	file := filepath.Join(t.TempDir(), "my release.yaml")
	spec := r.Shop(`"${VERSION}"`, r.Deploys("services", "web:${REVISION}"))
	require.NoError(t, os.WriteFile(file, []byte(spec.String()), 0o600))
	r.Build("web")

	summary, outputs := runAction(r, rig.ExitInvalid, "INPUT_FILE="+file, "INPUT_SET=VERSION=$(touch "+file+".ran)\nREVISION=2")
	assert.Contains(t, summary, "version: ")
	assert.Equal(t, "exit-code=2\n", outputs)
	assert.NoFileExists(t, file+".ran")

	summary, outputs = runAction(r, 0, "INPUT_FILE="+file, "INPUT_SET=  VERSION=1.0\r\n\nREVISION=2\n", "INPUT_TIMEOUT=3m")
	assert.Contains(t, summary, "## Succeeded: "+string(release.Released))
	assert.Contains(t, summary, "- **services** "+deployID(r, "web")+": Deployed")
	assert.Equal(t, "exit-code=0\n", outputs)
}

func TestTheExamplePipelinePassesActionlint(t *testing.T) {
	t.Parallel()
	actionlint, shellcheck := testbed.Program(t, "actionlint"), testbed.Program(t, "shellcheck")
	// Only for an action in the same repository does actionlint check the action, and the inputs that it is given.
	repository := t.TempDir()
	for _, dir := range []string{".git", ".github/workflows"} {
		require.NoError(t, os.MkdirAll(filepath.Join(repository, dir), 0o700))
	}
	require.NoError(t, os.CopyFS(filepath.Join(repository, "action"), os.DirFS(testbed.Shipped("deploy/action"))))
	const published = "interlock-ops/interlock/deploy/action@main"
	pipeline := rig.Shipped(t, "examples/release/pipeline.yml")
	require.Contains(t, pipeline, published)
	lint := func(text string) rig.Result {
		path := filepath.Join(repository, ".github/workflows/release.yml")
		require.NoError(t, os.WriteFile(path, []byte(strings.ReplaceAll(text, published, "./action")), 0o600))
		return rig.Execute(t, testbed.Env(t), "", actionlint, path)
	}

	assert.Equal(t, rig.Result{}, lint(pipeline))
	assert.Contains(t, lint(strings.Replace(pipeline, " file:", " files:", 1)).Stdout, `input "files" is not defined`)
	assert.Equal(t, rig.Result{}, rig.Execute(t, testbed.Env(t), "", shellcheck, testbed.Shipped("deploy/action/apply.sh")))
}
