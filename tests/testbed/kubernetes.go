package testbed

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/keyutil"
)

// Cluster is a real Kubernetes control plane, with a stand-in for the kubelets and no scheduler.
// Parallel tests can share one, if their instance ids and pod names differ.
type Cluster struct {
	// Worker has only what the Helm chart grants.
	Admin, Worker Access
	// Client is the administrator's. It speaks protobuf, and has no rate limit.
	Client kubernetes.Interface

	dynamic dynamic.Interface
	// recorder is nil in a benchmark, whose figures it would spoil.
	recorder *recorder
}

// Kubernetes runs a cluster that ends with the test.
func Kubernetes(tb testing.TB) *Cluster {
	tb.Helper()
	// The other controllers would remove nodes that send no heartbeat, pods
	// whose owner does not exist, and volume attachments that a test has made.
	return startWithoutKubelets(tb, "--controllers=disruption-controller,serviceaccount-controller")
}

func startWithoutKubelets(tb testing.TB, controllerFlags ...string) *Cluster {
	tb.Helper()
	// That plugin taints each new node as not ready, and no controller is here to lift the taint.
	c := startControlPlane(tb, FreePort(tb), []string{"--disable-admission-plugins=TaintNodesByCondition"}, controllerFlags)
	startKubelet(tb, c.Client)
	return c
}

func startControlPlane(tb testing.TB, port string, apiFlags, controllerFlags []string) *Cluster {
	tb.Helper()
	etcd, apiServer, controllers := Program(tb, "etcd"), Program(tb, "kube-apiserver"), Program(tb, "kube-controller-manager")
	var audit *auditLog
	var auditFlags []string
	if _, timed := tb.(*testing.B); !timed {
		audit, auditFlags = newAuditLog(tb)
	}
	c := connect(tb, startAPIServer(tb, apiServer, startEtcd(tb, etcd), port, append(auditFlags, apiFlags...)))
	await(tb, "the API server", func() error {
		return c.Client.CoreV1().RESTClient().Get().AbsPath("/readyz").Do(tb.Context()).Error()
	})
	if audit != nil {
		tb.Cleanup(func() { audit.checkUse(tb) }) // By then the record has stopped reading the log.
		c.startRecord(tb, audit)
	}
	Start(tb, Env(tb), "", controllers, append(controllerFlags, "--kubeconfig="+c.Admin.Kubeconfig,
		"--root-ca-file="+c.Admin.Config.CAFile, "--leader-elect=false", "--secure-port=0")...)
	c.installChart(tb)
	c.awaitServiceAccount(tb, metav1.NamespaceDefault)
	return c
}

func (c *Cluster) awaitServiceAccount(tb testing.TB, namespace string) {
	tb.Helper()
	await(tb, "the service account, without which no pod is admitted", func() error {
		_, err := c.Client.CoreV1().ServiceAccounts(namespace).Get(tb.Context(), "default", metav1.GetOptions{})
		return err
	})
}

func startEtcd(tb testing.TB, program string) (url string) {
	tb.Helper()
	port := FreePort(tb)
	// The only member has no peers, so nobody needs to know that port.
	url, peers := "http://127.0.0.1:"+port, "http://127.0.0.1:0"
	Start(tb, Env(tb), port, program, "--data-dir=data", "--log-level=warn",
		"--listen-client-urls="+url, "--advertise-client-urls="+url,
		"--listen-peer-urls="+peers, "--initial-advertise-peer-urls="+peers, "--initial-cluster=default="+peers)
	return url
}

// startAPIServer returns an administrator's kubeconfig. The flags have the last word.
func startAPIServer(tb testing.TB, program, etcdURL, port string, flags []string) clientcmdapi.Config {
	tb.Helper()
	dir, token := tb.TempDir(), rand.Text()
	keyFile, tokenFile := filepath.Join(dir, "accounts.key"), filepath.Join(dir, "tokens.csv")
	key, err := keyutil.MakeEllipticPrivateKeyPEM()
	require.NoError(tb, err)
	require.NoError(tb, os.WriteFile(keyFile, key, 0o600))
	require.NoError(tb, os.WriteFile(tokenFile, []byte(token+",admin,admin,system:masters\n"), 0o600))

	url := "https://127.0.0.1:" + port
	Start(tb, Env(tb), port, program, append([]string{
		"--etcd-servers=" + etcdURL, "--cert-dir=" + dir,
		"--bind-address=127.0.0.1", "--secure-port=" + port, "--advertise-address=127.0.0.1",
		"--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.96.0.0/16",
		"--token-auth-file=" + tokenFile, "--authorization-mode=RBAC",
		"--service-account-issuer=" + url, "--service-account-key-file=" + keyFile, "--service-account-signing-key-file=" + keyFile,
	}, flags...)...)

	const name = "testbed"
	return clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: url, CertificateAuthority: filepath.Join(dir, "apiserver.crt")}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: token}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	}
}

func connect(tb testing.TB, kubeconfig clientcmdapi.Config) *Cluster {
	tb.Helper()
	admin := writeAccess(tb, kubeconfig)
	unlimited := rest.CopyConfig(admin.Config)
	unlimited.QPS, unlimited.ContentType = -1, runtime.ContentTypeProtobuf
	client, err := kubernetes.NewForConfig(unlimited)
	require.NoError(tb, err)
	untyped, err := dynamic.NewForConfig(unlimited)
	require.NoError(tb, err)
	return &Cluster{Admin: admin, Client: client, dynamic: untyped}
}

// await waits until check passes, and otherwise fails with its last error.
func await(tb testing.TB, what string, check func() error) {
	tb.Helper()
	require.EventuallyWithT(tb, func(collect *assert.CollectT) {
		assert.NoError(collect, check())
	}, 2*time.Minute, 50*time.Millisecond, "waiting for %s", what)
}
