package worker

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/tests/rig"
	"github.com/interlock-ops/interlock/tests/testbed"
)

const everyValue = `
image: interlock-worker:1
aws: {region: us-east-1, roleArn: "arn:aws:iam::111122223333:role/interlock"}
scaleDownNamespaces: [default]
settings: {owner: farm, temporal: {address: "temporal:7233"}, limits: {regions: [us-east-1]}, kubernetes: {qps: 1000000}}
envSecret: keys
filesSecret: certificates
env: {GOMEMLIMIT: 1GiB, GOGC: 200}
monitoring: {dashboard: true}
tolerations: [{operator: Exists}]
affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1, preference: {matchExpressions: [{key: spot, operator: DoesNotExist}]}}]}}
commonLabels: {team: platform, app.kubernetes.io/name: other}
podLabels: {tier: control}
serviceAccount: {name: worker, annotations: {owner: platform}}
`

// TestTheChart does what controllers and a kubelet would with the Deployment: it makes a pod of it, and runs a worker as that says.
func TestTheChart(t *testing.T) {
	r := rig.NewIdle(t)
	cluster, ctx := testbed.Kubernetes(t), t.Context()
	const namespace = "strict"
	_, err := cluster.Client.CoreV1().Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
		Name: namespace, Labels: map[string]string{"pod-security.kubernetes.io/enforce": "restricted"},
	}}, metav1.CreateOptions{})
	require.NoError(t, err)
	values := filepath.Join(t.TempDir(), "values.yaml")
	require.NoError(t, os.WriteFile(values, []byte(everyValue), 0o600))
	helm := func(verb string, args ...string) (string, error) {
		return cluster.Helm(t, append([]string{verb, "farm", testbed.Shipped("deploy/helm"), "--namespace", namespace, "--values", values}, args...)...)
	}
	output, err := helm("install")
	require.NoError(t, err, output)

	deployment, err := cluster.Client.AppsV1().Deployments(namespace).Get(ctx, "farm", metav1.GetOptions{})
	require.NoError(t, err)
	assert.EqualValues(t, 2, *deployment.Spec.Replicas)
	pod := &corev1.Pod{ObjectMeta: deployment.Spec.Template.ObjectMeta, Spec: deployment.Spec.Template.Spec}
	pod.Name = "farm-0"
	_, err = cluster.Client.CoreV1().Pods(namespace).Create(ctx, pod, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	require.NoError(t, err, "the restricted Pod Security Standard admits it")
	budget, err := cluster.Client.PolicyV1().PodDisruptionBudgets(namespace).Get(ctx, "farm", metav1.GetOptions{})
	require.NoError(t, err)
	assert.Subset(t, pod.Labels, budget.Spec.Selector.MatchLabels)
	assert.Equal(t, map[string]string{"app.kubernetes.io/name": "interlock", "app.kubernetes.io/instance": "farm", "team": "platform", "tier": "control"}, pod.Labels)
	assert.NotNil(t, pod.Spec.Affinity.NodeAffinity)
	account, err := cluster.Client.CoreV1().ServiceAccounts(namespace).Get(ctx, pod.Spec.ServiceAccountName, metav1.GetOptions{})
	require.NoError(t, err)
	assert.Contains(t, account.Annotations["eks.amazonaws.com/role-arn"], "role/interlock")
	assert.Equal(t, []string{"worker", "platform", "platform"}, []string{account.Name, account.Annotations["owner"], account.Labels["team"]})
	binding, err := cluster.Client.RbacV1().ClusterRoleBindings().Get(ctx, namespace+":farm:drain", metav1.GetOptions{})
	require.NoError(t, err)
	assert.Equal(t, account.Name, binding.Subjects[0].Name)

	settings, err := cluster.Client.CoreV1().ConfigMaps(namespace).Get(ctx, pod.Spec.Volumes[0].ConfigMap.Name, metav1.GetOptions{})
	require.NoError(t, err)
	file := filepath.Join(t.TempDir(), "interlock.yaml")
	require.NoError(t, os.WriteFile(file, []byte(settings.Data["interlock.yaml"]), 0o600))
	worker := r.RunWorker([]string{"KUBECONFIG=" + cluster.Worker.Kubeconfig}, "--config", file)
	container := pod.Spec.Containers[0]
	for _, probe := range []*corev1.Probe{container.StartupProbe, container.LivenessProbe, container.ReadinessProbe} {
		code, _ := r.Get(worker.URL + probe.HTTPGet.Path)
		assert.Equal(t, http.StatusOK, code, probe.HTTPGet.Path)
	}
	assert.Contains(t, settings.Data["interlock.yaml"], fmt.Sprint(":", container.Ports[0].ContainerPort))
	assert.Regexp(t, `(?s)pass +Kubernetes permissions for scale-downs in default.*as owner farm`, r.Interlock(0, "doctor", "--region", "us-east-1").Stdout)
	r.AwaitMetric(worker, `interlock_api_calls_total{action="POST",result="ok",service="Kubernetes"}`)
	elsewhere := rig.Spec{"kind": "ScaleDown", "namespace": "kube-system", "statefulSet": r.Region, "fromAnnotations": "true"}
	assert.Equal(t, core.NotAllowed, r.Apply(rig.ExitInvalid, elsewhere).Reason)

	output, err = helm("template", "--set", "monitoring.prometheusOperator=true")
	require.NoError(t, err, output)
	assert.Contains(t, output, "alert: InterlockHalted")
	assert.Contains(t, output, `absent(interlock_build_info{job="strict/farm"})`)
	for value, complaint := range map[string]string{
		"replica=3": "replica", "settings.webhook.url=https://chat.example": "envSecret",
		"image=": "image is required", "serviceAccount.create=false": "annotate your own",
	} {
		output, err = helm("template", "--set", value)
		require.Error(t, err)
		assert.Contains(t, output, complaint)
	}
}
