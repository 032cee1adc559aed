package upgrade

import (
	"archive/zip"
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/rig"
	"github.com/interlock-ops/interlock/tests/testbed"
)

// releasedCommit is the release that users upgrade from.
const releasedCommit = "edf40285ce7cc6ad8eb235c1a428f09a32e79cea"

// wideBudget keeps the drains of an upgrade from waiting for each other, unless a fleet has a budget of its own.
const wideBudget = 20

func TestUpgrade(t *testing.T) {
	t.Parallel()
	released := buildRelease(t)
	node := testbed.KubernetesWithNode(t)
	t.Run("in place", func(t *testing.T) { upgradeInPlace(newUpgradeRig(t, node, released)) })
	t.Run("rolling", func(t *testing.T) { upgradeRolling(newUpgradeRig(t, node, released)) })
}

// buildRelease builds the released commit from the project's own history, and returns the program's path.
func buildRelease(t *testing.T) string {
	t.Helper()
	export := exec.CommandContext(t.Context(), testbed.Program(t, "git"), "archive", "--format=zip", releasedCommit)
	export.Dir = testbed.Shipped(".")
	archive, err := export.Output()
	if err != nil && os.Getenv("CI") == "" {
		testbed.Skipped.Store(true)
		t.Skipf("this copy lacks commit %s; `git fetch --unshallow` gets it", releasedCommit)
	}
	require.NoError(t, err, "CI skips nothing, so it needs a clone that has commit %s", releasedCommit)

	files, err := zip.NewReader(bytes.NewReader(archive), int64(len(archive)))
	require.NoError(t, err)
	source := t.TempDir()
	require.NoError(t, os.CopyFS(source, files))

	// It inherits GOFLAGS, so that the dependencies come from the build cache.
	program := filepath.Join(t.TempDir(), "interlock-released")
	build := exec.CommandContext(t.Context(), "go", "build", "-buildvcs=false", "-o", program, ".")
	build.Dir = source
	output, err := build.CombinedOutput()
	require.NoError(t, err, "%s", output)
	return program
}

// upgradeRig is a rig whose workers are processes of either release. It has a cluster, ECS and the queue.
type upgradeRig struct {
	rig.KubeRig
	set      rig.SetRig
	released string
	// workerEnv has the settings, which are the same for both releases.
	workerEnv []string
}

func newUpgradeRig(t *testing.T, node *testbed.Node, released string) upgradeRig {
	t.Helper()
	r := rig.NewIdle(t)
	r.Terms.Budget = wideBudget
	r.Cloud.AddCluster(rig.ECSCluster)
	r.Cloud.AddCluster(rig.ServiceCluster)
	r.Cloud.Tune(func(o *sandbox.Options) {
		o.PageSize = 100
		o.StopTime = 50 * time.Millisecond
		o.MaxVisibility = 2 * time.Second
	})
	return upgradeRig{
		KubeRig: rig.KubeRig{Rig: r, Cluster: node.Cluster}, set: rig.NewSetRig(r, node), released: released,
		workerEnv: []string{
			"AWS_REGION=" + r.Region, "KUBECONFIG=" + node.Worker.Kubeconfig, "INTERLOCK_OWNER=" + r.Region,
			"INTERLOCK_INTERRUPTIONS_QUEUE=" + r.Cloud.QueueURL(), "INTERLOCK_ECS_CLUSTERS=" + rig.ECSCluster + "," + rig.ServiceCluster,
			"INTERLOCK_DRAIN_BUDGET=" + strconv.Itoa(wideBudget),
		},
	}
}

// heldHost makes an instance an ECS host, whose task does not stop until it is released.
func (r upgradeRig) heldHost(id string) (release func()) {
	task := r.Host(id, sandbox.Task{Service: "web", Hold: true})[0]
	return func() { r.Cloud.EditTask(task, func(task *sandbox.Task) { task.Hold = false }) }
}

// heldNode adds a node, whose pod has a disruption budget until it is released.
func (r upgradeRig) heldNode() (id string, release func()) {
	id = r.NewNode(nil)
	return id, r.Protect(r, r.NewPod(id, "db"))
}
