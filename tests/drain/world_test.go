package drain

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/rig"
	"github.com/interlock-ops/interlock/tests/testbed"
	"github.com/interlock-ops/interlock/worker"
)

const strangeAccountID = "444455556666"

// strangeAccount is a second, empty account. The rig's queue lets it in, as a queue's policy can.
type strangeAccount struct {
	*sandbox.Cloud
	endpoint string
}

func withStrangeAccount(r *rig.Rig) strangeAccount {
	r.Helper()
	cloud, err := sandbox.Start(r.Context(), sandbox.Options{Account: strangeAccountID, Policy: testbed.Policy(r)})
	require.NoError(r, err)
	r.Cleanup(cloud.Close)
	home, err := url.Parse(*r.Cloud.Config().BaseEndpoint)
	require.NoError(r, err)
	away, err := url.Parse(*cloud.Config().BaseEndpoint)
	require.NoError(r, err)
	router := httptest.NewServer(&httputil.ReverseProxy{
		Rewrite: func(request *httputil.ProxyRequest) {
			if strings.HasPrefix(request.In.Header.Get("X-Amz-Target"), "AmazonSQS.") {
				request.SetURL(home)
				return
			}
			request.SetURL(away)
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) },
	})
	r.Cleanup(router.Close)
	r.Cleanup(func() { r.StopWorker() })
	return strangeAccount{cloud, router.URL}
}

// restartWorkerIn starts the worker anew, with the credentials of another account.
func restartWorkerIn(r *rig.Rig, account strangeAccount) {
	r.Helper()
	r.StopWorker()
	credentials := account.Config()
	credentials.Region, credentials.BaseEndpoint = r.Region, &account.endpoint
	logger := slog.New(slog.NewTextHandler(r.Output(), nil))
	stop, err := worker.Start(r.Context(), rig.Temporal, worker.Options{Settings: r.Settings, AWS: credentials, Logger: logger})
	require.NoError(r, err)
	r.StopWorker = func() {
		stop()
		r.StopWorker = func() {}
	}
}

func restartWorkerAtHome(r *rig.Rig) {
	r.StopWorker()
	r.StartWorker()
}

// requireOnlyAskedWho is a guard for an account that must get no call but the one that names it.
func requireOnlyAskedWho(r *rig.Rig, account strangeAccount) {
	r.Helper()
	for _, call := range account.Record().Calls {
		require.Equal(r, "GetCallerIdentity", call.Action)
	}
}

func assertWrongAccount(r *rig.Rig, status core.Status) {
	r.Helper()
	assert.Equal(r, core.WrongAccount, status.Reason)
	for _, part := range []string{sandbox.Account, strangeAccountID, "aws.account"} {
		assert.Contains(r, status.Message+status.Next, part)
	}
}

func TestAnotherAccountCannotSayThatAFleetIsDestroyed(t *testing.T) {
	r := rig.NewWithDefaults(t)
	r.Terms.Destroyed = true
	other := withStrangeAccount(r)
	r.StartWorker()
	r.Serving(r.Spot(rig.OldImage, 1))

	restartWorkerIn(r, other)
	assertWrongAccount(r, r.Control(rig.ExitHalted, "destroy", "--yes"))
	r.Only(rig.OldImage, 1)
	requireOnlyAskedWho(r, other)

	restartWorkerAtHome(r)
	assert.Equal(t, core.Destroyed, r.Control(0, "retry").Reason)
	assert.Empty(t, r.Cloud.Instances(""))
}

func TestNoFleetIsLaunchedInAnotherAccount(t *testing.T) {
	r := rig.NewWithDefaults(t)
	other := withStrangeAccount(r)
	r.StartWorker()
	fleet := r.Serving(r.Spot(rig.OldImage, 1))

	restartWorkerIn(r, other)
	noLaunch := func() { require.Empty(t, other.Fleets()) }
	r.AwaitStep("the fleet to halt", func() bool { return r.Status().Phase == core.Halted }, noLaunch)
	assertWrongAccount(r, r.Status())
	assertWrongAccount(r, r.Apply(rig.ExitHalted, r.Spot(rig.OldImage, 2)))
	requireOnlyAskedWho(r, other)

	restartWorkerAtHome(r)
	r.Control(0, "retry")
	assert.Equal(t, fleet.ID, r.Only(rig.OldImage, 2).ID)
}

func TestAWarningStaysInTheQueueWhileTheAccountIsWrong(t *testing.T) {
	r := rig.NewWithDefaults(t)
	other := withStrangeAccount(r)
	id := r.Managed(sandbox.Instance{})
	r.Host(id)
	r.StartWorker()
	r.Apply(0, r.Subnets(sandbox.PublicSubnet, ""))

	restartWorkerIn(r, other)
	r.Warn(2*time.Minute, id)
	r.Submit(r.Subnets(sandbox.PublicSubnet, ""))
	kept := func() { require.Equal(t, 1, r.Cloud.QueueDepth(), "the warning has left the queue") }
	r.AwaitStep("an operation to halt", func() bool { return r.Status().Phase == core.Halted }, kept)
	time.Sleep(2 * rig.Window) // A worker that read the queue would have the warning by now.
	kept()
	requireOnlyAskedWho(r, other)

	restartWorkerAtHome(r)
	r.AwaitDraining(id)
}

func TestTheAccountSettingMovesOnPurpose(t *testing.T) {
	r := rig.NewWithDefaults(t)
	other := withStrangeAccount(r)
	network := r.Subnets(sandbox.PublicSubnet, "")
	r.StartWorker()
	r.Apply(0, network)

	r.Settings.AWS.Account = strangeAccountID
	restartWorkerIn(r, other)
	r.Apply(0, network)
	assert.Positive(t, other.Record().Count("DescribeSubnets"))

	// The move is on record, so it outlasts the setting.
	r.Settings.AWS.Account = ""
	restartWorkerIn(r, other)
	r.Apply(0, network)
	restartWorkerAtHome(r)
	assertWrongAccount(r, r.Apply(rig.ExitHalted, network))
}

// No message is sent, so the sweeper alone decides. Each hook is its group's only one.
func TestTheSweeperTakesOnlyOurHooks(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		setting      []string
		ours, theirs string
	}{
		"by default": {ours: "interlock", theirs: "copy-data-to-s3"},
		"as named":   {setting: []string{"drain"}, ours: "drain", theirs: "interlock"},
	} {
		t.Run(name, func(t *testing.T) {
			r := rig.NewWithDefaults(t)
			r.Settings.Poll.Sweep = 300 * time.Millisecond
			if test.setting != nil {
				r.Settings.Interruptions.Hooks = test.setting
			}
			hold := func(hook sandbox.Hook) string {
				r.Cloud.AddGroup(hook.Name, hook)
				id := r.Managed(sandbox.Instance{Group: hook.Name})
				r.ScaleIn(id)
				return id
			}
			arnOf := func(service, name string) string {
				return strings.Join([]string{"arn:aws", service, r.Region, sandbox.Account, name}, ":")
			}
			leftAlone := untouched(r,
				hold(sandbox.Hook{Name: test.theirs}),
				hold(sandbox.Hook{Name: "Terminate-LC-Hook", Target: arnOf("sns", "eks-asg-lifecycle-hook-topic")}),
				hold(sandbox.Hook{Name: "nth", Target: arnOf("sqs", "another-queue")}),
			)
			named := hold(sandbox.Hook{Name: test.ours})
			notifying := hold(sandbox.Hook{Name: "notifies-us", Target: arnOf("sqs", path.Base(r.Cloud.QueueURL()))})
			r.StartWorker()

			awaitHookCompleted(r, named, test.ours, leftAlone)
			awaitHookCompleted(r, notifying, "notifies-us", leftAlone)
			awaitSweeps(r)
			leftAlone()
		})
	}
}
