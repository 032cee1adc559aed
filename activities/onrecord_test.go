package activities

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/common/v1"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/workflow/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"
	"k8s.io/client-go/rest"

	"github.com/interlock-ops/interlock/activities/internal/activitytest"
	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/metrics"
	"github.com/interlock-ops/interlock/internal/observed"
	"github.com/interlock-ops/interlock/internal/sandbox"
)

// onRecord is a Temporal that has one value on record for every fact about the world.
type onRecord struct {
	client.Client
	value string
}

func (r onRecord) DescribeWorkflowExecution(context.Context, string, string) (*workflowservice.DescribeWorkflowExecutionResponse, error) {
	value, err := converter.GetDefaultDataConverter().ToPayload(r.value)
	info := &workflow.WorkflowExecutionInfo{
		Status: enums.WORKFLOW_EXECUTION_STATUS_RUNNING,
		Memo:   &common.Memo{Fields: map[string]*common.Payload{"value": value}},
	}
	return &workflowservice.DescribeWorkflowExecutionResponse{WorkflowExecutionInfo: info}, err
}

// reaching wires a worker as its start does, with a value on record.
func reaching(t *testing.T, recorded string, options Options) Outside {
	t.Helper()
	options.Settings, options.Metrics = config.DefaultSettings(), metrics.New()
	options.Temporal = onRecord{value: recorded}
	o, err := New(options)
	require.NoError(t, err)
	return o
}

func TestNoCallReachesAnotherAccount(t *testing.T) {
	const reached = "444455556666"
	simulated, err := sandbox.Start(t.Context(), sandbox.Options{Account: reached})
	require.NoError(t, err)
	t.Cleanup(simulated.Close)
	read := func(recorded string) error {
		o := reaching(t, recorded, Options{AWS: simulated.Config()})
		_, err := o.set.Account.Region(sandbox.Region).ClusterNames(t.Context(), time.Now())
		return err
	}

	var refusal *core.Problem
	require.ErrorAs(t, read("111122223333"), &refusal)
	assert.Equal(t, core.WrongAccount, refusal.Reason)
	assert.Zero(t, simulated.Record().Count("ListClusters"))

	require.NoError(t, read(reached))
	assert.Equal(t, 1, simulated.Record().Count("ListClusters"))
}

func TestNoCallReachesAnotherCluster(t *testing.T) {
	const reached = "green"
	var calls atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if r.URL.Path == "/api/v1/namespaces/kube-system" {
			fmt.Fprintf(w, `{"metadata": {"name": "kube-system", "uid": %q, "resourceVersion": "1"}}`, reached)
			return
		}
		calls.Add(1)
		fmt.Fprint(w, activitytest.List())
	}))
	t.Cleanup(server.Close)
	read := func(recorded string) error {
		o := reaching(t, recorded, Options{Kubernetes: &rest.Config{Host: server.URL}})
		_, err := o.set.Cluster.Read(t.Context(), observed.NodeKey{InstanceID: "i-1"}, time.Now())
		return err
	}

	var refusal *core.Problem
	require.ErrorAs(t, read("blue"), &refusal)
	assert.Equal(t, core.WrongCluster, refusal.Reason)
	assert.Zero(t, calls.Load())

	require.NoError(t, read(reached))
	assert.Positive(t, calls.Load())
}
