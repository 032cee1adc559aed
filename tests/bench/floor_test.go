package bench

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sqs"
	sqstypes "github.com/aws/aws-sdk-go-v2/service/sqs/types"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"github.com/interlock-ops/interlock/tests/testbed"
)

// floor makes a storm's calls to SQS and Kubernetes as fast as it can, and nothing else: it has no rate limit, records nothing, and would not
// survive a crash. It knows the nodes and pods without asking, as an informer would.
type floor struct {
	queue string
	sqs   *sqs.Client
	core  corev1client.CoreV1Interface
}

// timeFloor plays a round with the floor, and leaves the cluster as it was.
func timeFloor(b *testing.B, cluster *testbed.Cluster) (cordoned, empty time.Duration) {
	b.Helper()
	// An administrator's calls would skip the authorization, flow control and auditing that any other client has.
	config := rest.CopyConfig(cluster.Worker.Config)
	config.QPS, config.ContentType = -1, runtime.ContentTypeProtobuf
	client, err := kubernetes.NewForConfig(config)
	require.NoError(b, err)

	r := newRound(b, cluster, *stormSize)
	f := floor{r.cloud.QueueURL(), sqs.NewFromConfig(r.cloud.Config()), client.CoreV1()}
	storm := func(ids ...string) (cordoned, empty time.Duration) {
		start := r.cloud.warn(ids...)
		require.NoError(b, f.drain(b.Context(), len(ids)))
		return r.await(b, start, ids...)
	}
	storm(r.spare)
	cordoned, empty = storm(r.instances...)
	r.remove(b)
	return cordoned, empty
}

// drain leaves the Events until last, where they delay no cordon and no eviction.
func (f floor) drain(ctx context.Context, warnings int) error {
	ids, err := f.receiveAll(ctx, warnings)
	if err != nil {
		return err
	}
	if err := each(ctx, ids, f.cordon); err != nil {
		return err
	}
	if err := each(ctx, podNames(ids...), f.evict); err != nil {
		return err
	}
	return each(ctx, ids, f.announce)
}

// receiveAll takes so many warnings off the queue, and returns their instances.
func (f floor) receiveAll(ctx context.Context, warnings int) (ids []string, err error) {
	var mu sync.Mutex
	for err == nil && len(ids) < warnings {
		batches := make([]struct{}, (warnings-len(ids)+9)/10)
		err = each(ctx, batches, func(ctx context.Context, _ struct{}) error {
			batch, err := f.receive(ctx)
			mu.Lock()
			defer mu.Unlock()
			ids = append(ids, batch...)
			return err
		})
	}
	return ids, err
}

func (f floor) receive(ctx context.Context) (ids []string, err error) {
	reply, err := f.sqs.ReceiveMessage(ctx, &sqs.ReceiveMessageInput{QueueUrl: &f.queue, MaxNumberOfMessages: 10})
	if err != nil || len(reply.Messages) == 0 {
		return nil, err
	}
	var receipts []sqstypes.DeleteMessageBatchRequestEntry
	for _, message := range reply.Messages {
		var warning struct {
			Detail struct {
				InstanceID string `json:"instance-id"`
			}
		}
		if err := json.Unmarshal([]byte(*message.Body), &warning); err != nil {
			return nil, err
		}
		ids = append(ids, warning.Detail.InstanceID)
		receipts = append(receipts, sqstypes.DeleteMessageBatchRequestEntry{Id: message.MessageId, ReceiptHandle: message.ReceiptHandle})
	}
	_, err = f.sqs.DeleteMessageBatch(ctx, &sqs.DeleteMessageBatchInput{QueueUrl: &f.queue, Entries: receipts})
	return ids, err
}

func (f floor) cordon(ctx context.Context, id string) error {
	patch := fmt.Appendf(nil, `{"spec": {"unschedulable": true, "taints": [{"key": %q, "effect": "NoSchedule"}]}}`, drainingTaint)
	_, err := f.core.Nodes().Patch(ctx, nodeName(id), types.MergePatchType, patch, metav1.PatchOptions{})
	return err
}

func (f floor) evict(ctx context.Context, pod string) error {
	return f.core.Pods(metav1.NamespaceDefault).EvictV1(ctx, &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Name: pod}})
}

func (f floor) announce(ctx context.Context, id string) error {
	for _, reason := range []string{"Cordoned", "Drained"} {
		if _, err := f.core.Events(metav1.NamespaceDefault).Create(ctx, &corev1.Event{
			ObjectMeta:     metav1.ObjectMeta{Name: nodeName(id) + "." + reason},
			InvolvedObject: corev1.ObjectReference{Kind: "Node", Name: nodeName(id)},
			Type:           corev1.EventTypeNormal, Reason: reason, Message: "A spot interruption is coming.",
		}, metav1.CreateOptions{}); err != nil {
			return err
		}
	}
	return nil
}
