package testbed

import (
	"errors"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// Release is the name of the chart's release, of its namespace and of its service account.
const Release = "interlock"

const (
	workerUser    = "system:serviceaccount:" + Release + ":" + Release
	scaleDownRole = Release + ":" + Release + ":scaledown"
)

// Access is one user's way into a cluster.
type Access struct {
	// Config is what Kubeconfig holds, with client-go's defaults.
	Config *rest.Config
	// Kubeconfig is the path of a file.
	Kubeconfig string
}

// Helm runs helm as the cluster's administrator, and returns all that it wrote.
func (c *Cluster) Helm(tb testing.TB, args ...string) (string, error) {
	tb.Helper()
	command := exec.CommandContext(tb.Context(), Program(tb, "helm"), args...)
	command.Env = Env(tb, "KUBECONFIG="+c.Admin.Kubeconfig)
	output, err := command.CombinedOutput()
	return string(output), err
}

// installChart gives workers the chart's own service account. It runs no worker.
func (c *Cluster) installChart(tb testing.TB) {
	tb.Helper()
	output, err := c.Helm(tb, "install", Release, Shipped("deploy/helm"), "--namespace", Release, "--create-namespace",
		"--set", "image="+WorkerImage+",replicas=0,settings.temporal.address=127.0.0.1:1,scaleDownNamespaces={default}")
	require.NoError(tb, err, output)
	c.Worker = c.AccessOf(tb, Release)
	Permissions.grant(c.Granted(tb)...)
	c.awaitGrant(tb, metav1.NamespaceDefault)
}

// Granted returns what the chart's roles allow, each as "VERB RESOURCE".
func (c *Cluster) Granted(tb testing.TB) (permissions []string) {
	tb.Helper()
	roles, err := c.Client.RbacV1().ClusterRoles().List(tb.Context(), metav1.ListOptions{LabelSelector: "app.kubernetes.io/managed-by=Helm"})
	require.NoError(tb, err)
	for _, role := range roles.Items {
		for _, rule := range role.Rules {
			for _, resource := range rule.Resources {
				for _, verb := range rule.Verbs {
					permissions = append(permissions, verb+" "+resource)
				}
			}
		}
	}
	require.NotEmpty(tb, permissions)
	return permissions
}

// AccessOf returns that of a service account in the release's namespace.
func (c *Cluster) AccessOf(tb testing.TB, account string) Access {
	tb.Helper()
	const day = 24 * 60 * 60
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(day))}}
	await(tb, "a token", func() error {
		token, err := c.Client.CoreV1().ServiceAccounts(Release).CreateToken(tb.Context(), account, request, metav1.CreateOptions{})
		request.Status = token.Status
		return err
	})
	kubeconfig, err := clientcmd.LoadFromFile(c.Admin.Kubeconfig)
	require.NoError(tb, err)
	kubeconfig.AuthInfos[kubeconfig.CurrentContext].Token = request.Status.Token
	return writeAccess(tb, *kubeconfig)
}

func writeAccess(tb testing.TB, kubeconfig clientcmdapi.Config) (access Access) {
	tb.Helper()
	access.Kubeconfig = filepath.Join(tb.TempDir(), "kubeconfig")
	err := clientcmd.WriteToFile(kubeconfig, access.Kubeconfig)
	require.NoError(tb, err)
	access.Config, err = clientcmd.BuildConfigFromFlags("", access.Kubeconfig)
	require.NoError(tb, err)
	return access
}

// grantScaleDowns copies the chart's binding, which is what listing a namespace in its values does, and quicker.
func (c *Cluster) grantScaleDowns(tb testing.TB, namespace string) {
	tb.Helper()
	binding, err := c.Client.RbacV1().RoleBindings(metav1.NamespaceDefault).Get(tb.Context(), scaleDownRole, metav1.GetOptions{})
	require.NoError(tb, err)
	binding.ObjectMeta = metav1.ObjectMeta{Name: binding.Name}
	_, err = c.Client.RbacV1().RoleBindings(namespace).Create(tb.Context(), binding, metav1.CreateOptions{})
	require.NoError(tb, err)
	c.awaitGrant(tb, namespace)
}

// awaitGrant outwaits the authorizer's cache.
func (c *Cluster) awaitGrant(tb testing.TB, namespace string) {
	tb.Helper()
	await(tb, "the role's binding", func() error {
		review, err := c.Client.AuthorizationV1().SubjectAccessReviews().Create(tb.Context(), &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
			User: workerUser, ResourceAttributes: &authorizationv1.ResourceAttributes{Namespace: namespace, Verb: "get", Resource: string(corev1.ResourcePods)},
		}}, metav1.CreateOptions{})
		if err == nil && !review.Status.Allowed {
			err = errors.New("it is not in force")
		}
		return err
	})
}

// checkUse fails if the chart's roles refused a worker anything, and notes what they allowed.
func (a *auditLog) checkUse(tb testing.TB) {
	tb.Helper()
	require.NoError(tb, a.readOn())
	for permission, allowed := range a.asked {
		assert.True(tb, allowed, "the chart does not grant %q", permission)
		Permissions.Use(permission)
	}
}

func (w write) permission() string {
	return w.Verb + " " + strings.TrimSuffix(w.ObjectRef.Resource+"/"+w.ObjectRef.Subresource, "/")
}
