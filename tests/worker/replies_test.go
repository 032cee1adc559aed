package worker

import (
	"context"
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protopath"
	"google.golang.org/protobuf/reflect/protorange"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/remote"
	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/rig"
	"github.com/interlock-ops/interlock/worker"
)

// startWorkerHearing starts a worker that gets each of Temporal's replies only after an edit.
func startWorkerHearing(r *rig.Rig, edit func(reply proto.Message) error) {
	r.Helper()
	intercept := func(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
		if err := invoke(ctx, method, request, reply, conn, options...); err != nil {
			return err
		}
		return edit(reply.(proto.Message))
	}
	temporal, err := client.DialContext(r.Context(), client.Options{
		HostPort: rig.TemporalAddress, Logger: remote.Logger(slog.New(slog.DiscardHandler)),
		ConnectionOptions: client.ConnectionOptions{DialOptions: []grpc.DialOption{grpc.WithChainUnaryInterceptor(intercept)}},
	})
	require.NoError(r, err)
	r.Cleanup(temporal.Close)

	account := r.Cloud.Config()
	account.Region = r.Region
	options := worker.Options{Settings: r.Settings, AWS: account, Logger: slog.New(slog.NewTextHandler(r.Output(), nil))}
	stop, err := worker.Start(r.Context(), temporal, options)
	require.NoError(r, err)
	r.Cleanup(stop)
}

// behindBy makes a reply that of a Temporal whose clock is slow.
func behindBy(skew time.Duration) func(proto.Message) error {
	return func(reply proto.Message) error {
		return protorange.Range(reply.ProtoReflect(), func(values protopath.Values) error {
			message, isMessage := values.Index(-1).Value.Interface().(protoreflect.Message)
			if !isMessage {
				return nil
			}
			if stamp, is := message.Interface().(*timestamppb.Timestamp); is {
				stamp.Seconds -= int64(skew.Seconds())
			}
			return nil
		})
	}
}

func TestAWorkerWhoseClockIsAheadKeepsTheConsistencyWindow(t *testing.T) {
	r := rig.NewIdle(t)
	r.Settings.AWS.ConsistencyWindow = rig.Timeout
	startWorkerHearing(r, behindBy(rig.Timeout))
	fleet := r.Serving(r.Spot(rig.OldImage, 1))

	lag := r.Cloud.Inject(sandbox.Fault{Action: "DescribeSpotFleetRequests", Mode: sandbox.Stale, Delay: time.Hour})
	r.Await(core.Waiting, core.FleetUnconfirmed)
	r.AfterMore("DescribeSpotFleetRequests")
	lag.Remove()
	r.Await(core.Steady, core.FleetReady)
	assert.Equal(t, fleet.ID, r.Only(rig.OldImage, 1).ID)
	assert.Equal(t, 1, r.Cloud.Record().Count("RequestSpotFleet"))
}

// A busy worker is told of a backlog in its sticky queue, whose tasks may all expire before it asks for them.
func TestABacklogOfCachedWorkflowsStarvesNoNewOne(t *testing.T) {
	r := rig.NewIdle(t)
	startWorkerHearing(r, func(reply proto.Message) error {
		if task, is := reply.(*workflowservice.PollWorkflowTaskQueueResponse); is {
			task.BacklogCountHint = 5
		}
		return nil
	})
	for _, name := range []string{"first", "second", "third"} {
		spec := r.Subnets(sandbox.PublicSubnet, "").With("name", name)
		assert.Equal(t, core.Succeeded, r.Apply(0, spec).Phase)
	}
}
