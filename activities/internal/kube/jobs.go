package kube

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/interlock-ops/interlock/internal/observed"
)

// Kubernetes itself ends a check's Job and clears it away, so that none is left however its operation ends.
const (
	longestJob = time.Hour
	jobKeptFor = 24 * time.Hour
)

// RunJob returns how the Job of a name stands, and first creates it from a pod spec if there is none.
func (c *Cluster) RunJob(ctx context.Context, namespace, name string, pod json.RawMessage) (observed.Job, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	jobs, fullName := c.client.BatchV1().Jobs(namespace), namespace+"/"+name
	job, err := got(jobs.Get(ctx, name, metav1.GetOptions{}))
	if !apierrors.IsNotFound(err) {
		return jobOf(fullName, job), problem("get the Job "+fullName, err)
	}

	job, err = newJob(name, pod)
	if err != nil {
		return observed.Job{}, err
	}
	_, err = jobs.Create(ctx, job, metav1.CreateOptions{FieldManager: fieldManager})
	if apierrors.IsAlreadyExists(err) {
		err = nil
	}
	return observed.Job{Name: fullName}, writeProblem("create the Job "+fullName, err)
}

func newJob(name string, podJSON json.RawMessage) (*batchv1.Job, error) {
	var pod corev1.PodSpec
	if err := json.Unmarshal(podJSON, &pod); err != nil {
		return nil, fmt.Errorf("read the Job's pod: %w", err)
	}
	pod.RestartPolicy = corev1.RestartPolicyNever
	return &batchv1.Job{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"app.kubernetes.io/managed-by": fieldManager}},
		Spec: batchv1.JobSpec{
			BackoffLimit:            new(int32(0)),
			ActiveDeadlineSeconds:   new(int64(longestJob.Seconds())),
			TTLSecondsAfterFinished: new(int32(jobKeptFor.Seconds())),
			// A pod that a drain evicts has said nothing about health, so it runs again.
			PodFailurePolicy: &batchv1.PodFailurePolicy{Rules: []batchv1.PodFailurePolicyRule{{
				Action:          batchv1.PodFailurePolicyActionIgnore,
				OnPodConditions: []batchv1.PodFailurePolicyOnPodConditionsPattern{{Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue}},
			}}},
			Template: corev1.PodTemplateSpec{Spec: pod},
		},
	}, nil
}

func jobOf(name string, job *batchv1.Job) observed.Job {
	seen := observed.Job{Name: name}
	if job == nil {
		return seen
	}
	for _, condition := range job.Status.Conditions {
		if condition.Status != corev1.ConditionTrue {
			continue
		}
		switch condition.Type {
		case batchv1.JobComplete:
			seen.Complete = true
		case batchv1.JobFailed:
			seen.Failed = true
			seen.TimedOut = condition.Reason == batchv1.JobReasonDeadlineExceeded
		default:
		}
	}
	return seen
}
