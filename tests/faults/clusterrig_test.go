package faults

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/taskqueue/v1"
	"go.temporal.io/api/workflow/v1"

	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/starter"
	"github.com/interlock-ops/interlock/tests/rig"
	"github.com/interlock-ops/interlock/tests/testbed"
)

// clusterRig is a rig whose workers are processes, on a cluster. It has a service, a database and the queue.
type clusterRig struct {
	*rig.Rig
	cluster *temporalCluster
	service rig.ServiceRig
	db      rig.MigrationRig
}

func newClusterRig(t *testing.T, cluster *temporalCluster) clusterRig {
	t.Helper()
	r := clusterRig{Rig: rig.NewIdle(t).Listening(), cluster: cluster}
	r.service, r.db = r.WithService(2, sandbox.Service{Desired: 2}), r.WithDatabase(sandbox.Instance{})
	r.StopWorker() // Those started one inside this process.
	r.Cloud.Tune(func(o *sandbox.Options) { o.PageSize = 100 })
	r.Command = func(stdin string, args ...string) rig.Result {
		return r.Attached(starter.Local{Client: cluster.client, Temporal: r.Settings.Temporal}, stdin, args...)
	}
	return r
}

// fleet, deploy and migration are specs, and make their operation the rig's.
func (r clusterRig) fleet(name, image string, capacity int) rig.Spec {
	r.ID = "fleet/" + r.Region + "/" + name
	return r.Spot(image, capacity).With("name", name).With("drain", "{commands: [echo done]}")
}

func (r clusterRig) deploy(revision string) rig.Spec {
	r.ID = "deploy/" + r.Region + "/" + rig.ServiceCluster + "/" + rig.ServiceName
	return r.service.Deploy(revision, "").With("stuck", "")
}

func (r clusterRig) migration() rig.Spec {
	return r.db.Version("42", rig.Logged).With("ready", "{cloudInit: false}")
}

// awaitMigration overrides the halt over a claim whose worker never sent its command.
func (r clusterRig) awaitMigration() {
	r.Helper()
	r.migration()
	r.db.SeeThrough()
}

// images returns what the live fleets of a name run.
func (r clusterRig) images(name string) (images []string) {
	for _, fleet := range r.Cloud.LiveFleets() {
		if fleet.Tags["interlock:name"] == name {
			images = append(images, fleet.Launches[0].Image)
		}
	}
	return images
}

// running reports whether a workflow has an activity that some worker has begun.
func (r clusterRig) running(ctx context.Context, id, activity string) bool {
	described, err := r.cluster.client.DescribeWorkflowExecution(ctx, id, "")
	return err == nil && slices.ContainsFunc(described.PendingActivities, func(a *workflow.PendingActivityInfo) bool {
		return a.ActivityType.GetName() == activity && a.State == enums.PENDING_ACTIVITY_STATE_STARTED
	})
}

// tappedWorker is an `interlock worker` that has its own way to the cloud, so that its calls can be told from another's.
type tappedWorker struct {
	*testbed.Process
	cloud http.Handler

	mu     sync.Mutex
	writes []string
	// open counts the calls of each action that have no reply yet.
	open map[string]int
	// observer sees each reply first, and may hold it back.
	observer func(ctx context.Context, action, parameters string)
}

func (r clusterRig) addWorker() *tappedWorker {
	r.Helper()
	cloud, err := url.Parse(*r.Cloud.Config().BaseEndpoint)
	require.NoError(r, err)
	proxy := httputil.NewSingleHostReverseProxy(cloud)
	proxy.ErrorHandler = func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) }
	w := &tappedWorker{cloud: proxy, open: map[string]int{}, observer: func(context.Context, string, string) {}}
	tap := httptest.NewServer(w)
	r.Cleanup(tap.Close)

	w.Process = testbed.Start(r.T, r.Env(
		"AWS_ENDPOINT_URL="+tap.URL, "INTERLOCK_TEMPORAL_ADDRESS="+r.cluster.address(), "INTERLOCK_POLL_IDLE=1s",
		"INTERLOCK_INTERRUPTIONS_QUEUE="+r.Cloud.QueueURL(), "INTERLOCK_ECS_CLUSTERS="+rig.ECSCluster+","+rig.ServiceCluster,
	), "", "interlock", "worker")
	r.Eventually("the worker", func() bool {
		queue, err := r.cluster.client.DescribeTaskQueue(r.Context(), r.Settings.Temporal.TaskQueue, enums.TASK_QUEUE_TYPE_WORKFLOW)
		return err == nil && slices.ContainsFunc(queue.Pollers, func(p *taskqueue.PollerInfo) bool { return strings.HasPrefix(p.Identity, fmt.Sprint(w.PID(), "@")) })
	})
	return w
}

func (w *tappedWorker) ServeHTTP(out http.ResponseWriter, request *http.Request) {
	body, err := io.ReadAll(request.Body)
	if err != nil {
		return // The worker has hung up.
	}
	request.Body = io.NopCloser(bytes.NewReader(body))
	action := actionOf(request.Header, body)
	defer w.begin(action)()

	reply := httptest.NewRecorder()
	w.cloud.ServeHTTP(reply, request)
	w.mu.Lock()
	observe := w.observer
	w.mu.Unlock()
	observe(request.Context(), action, string(body))
	out.Header().Set("Content-Type", reply.Header().Get("Content-Type"))
	out.WriteHeader(reply.Code)
	_, _ = reply.Body.WriteTo(out) // It fails only if the worker has hung up.
}

func actionOf(header http.Header, body []byte) string {
	if _, action, isJSON := strings.Cut(header.Get("X-Amz-Target"), "."); isJSON {
		return action
	}
	form, _ := url.ParseQuery(string(body)) // The sandbox refuses what does not parse.
	return form.Get("Action")
}

func (w *tappedWorker) begin(action string) (end func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.open[action]++; !sandbox.IsRead(action) {
		w.writes = append(w.writes, action)
	}
	return func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.open[action]--
	}
}

// wrote returns the actions of the worker's writes so far.
func (w *tappedWorker) wrote() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.writes)
}

// awaits reports whether the worker has sent a call, and has no reply.
func (w *tappedWorker) awaits(action string) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.open[action] > 0
}

func (w *tappedWorker) onReply(observer func(ctx context.Context, action, parameters string)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.observer = observer
}
