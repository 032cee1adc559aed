package worker

import (
	"crypto/tls"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/workflowservice/v1"
	"google.golang.org/protobuf/types/known/durationpb"
	"k8s.io/client-go/util/cert"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/rig"
)

const apiKey = "let-me-in"

// gateway stands before a Temporal as Temporal Cloud's does. It speaks only TLS, wants a client
// certificate or an API key, and lets nobody manage search attributes or ask for its health.
type gateway struct {
	address, certificate, key string
	down                      atomic.Bool
}

func newGateway(t *testing.T, temporalAddress string) *gateway {
	certificate, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	require.NoError(t, err)
	pair, err := tls.X509KeyPair(certificate, key)
	require.NoError(t, err)
	g := &gateway{certificate: filepath.Join(t.TempDir(), "tls.crt"), key: filepath.Join(t.TempDir(), "tls.key")}
	require.NoError(t, os.WriteFile(g.certificate, certificate, 0o600))
	require.NoError(t, os.WriteFile(g.key, key, 0o600))

	transport := &http.Transport{Protocols: new(http.Protocols)}
	transport.Protocols.SetUnencryptedHTTP2(true)
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: temporalAddress})
	proxy.Transport, proxy.ErrorLog = transport, log.New(io.Discard, "", 0)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		certified := len(r.TLS.PeerCertificates) > 0 && r.TLS.PeerCertificates[0].Equal(pair.Leaf)
		switch {
		case g.down.Load():
			http.Error(w, "down", http.StatusServiceUnavailable)
		case !certified && r.Header.Get("Authorization") != "Bearer "+apiKey:
			http.Error(w, "who are you?", http.StatusUnauthorized)
		case strings.Contains(r.URL.Path, "OperatorService"), strings.Contains(r.URL.Path, "grpc.health"):
			http.Error(w, "no", http.StatusForbidden)
		default:
			proxy.ServeHTTP(w, r)
		}
	}))
	server.EnableHTTP2, server.Config.ErrorLog = true, proxy.ErrorLog
	server.TLS = &tls.Config{Certificates: []tls.Certificate{pair}, ClientAuth: tls.RequestClientCert}
	server.StartTLS()
	t.Cleanup(server.Close)
	g.address = server.Listener.Addr().String()
	return g
}

func TestASecuredNamespaceWithNoSearchAttributes(t *testing.T) {
	r := rig.NewIdle(t)
	const namespace = "bare"
	_, err := rig.Temporal.WorkflowService().RegisterNamespace(t.Context(), &workflowservice.RegisterNamespaceRequest{
		Namespace: namespace, WorkflowExecutionRetentionPeriod: durationpb.New(24 * time.Hour),
	})
	require.NoError(t, err)
	g := newGateway(t, rig.TemporalAddress)
	plain := []string{"INTERLOCK_TEMPORAL_ADDRESS=" + g.address, "INTERLOCK_TEMPORAL_NAMESPACE=" + namespace}
	trusting := append(slices.Clip(plain), "TEMPORAL_TLS_SERVER_CA_CERT_PATH="+g.certificate)
	byKey := append(slices.Clip(trusting), "TEMPORAL_API_KEY="+apiKey)
	for _, lacking := range [][]string{plain, trusting, append(slices.Clip(plain), "TEMPORAL_API_KEY="+apiKey)} {
		asProcesses(r, lacking...)
		assert.Contains(t, r.Interlock(rig.ExitUnreachable, "status").Stderr, "cannot reach Temporal at "+g.address)
	}

	asProcesses(r, byKey...)
	r.Eventually("the namespace", func() bool { return r.Try("", "status", "--leaks=false").Exit == 0 })
	worker := r.RunWorker(append(trusting, "TEMPORAL_TLS_CLIENT_CERT_PATH="+g.certificate, "TEMPORAL_TLS_CLIENT_KEY_PATH="+g.key))
	assert.Regexp(t, `skip +Search attributes`, r.Interlock(0, "doctor").Stdout)
	assert.Equal(t, core.NoRoute, r.Apply(rig.ExitHalted, r.Subnets(sandbox.PrivateSubnet, "{timeout: 200ms}")).Reason)
	r.AwaitMetric(worker, `interlock_halts{kind="Ready",reason="NoRoute"} 1`)
	assert.Regexp(t, r.ID+" +Halted +NoRoute", r.Interlock(0, "status").Stdout)

	g.down.Store(true)
	assert.NotContains(t, r.AwaitMetric(worker, "interlock_operations_listed 0"), "interlock_operations{")
	for path, want := range map[string]int{"/healthz": http.StatusOK, "/readyz": http.StatusServiceUnavailable} {
		code, _ := r.Get(worker.URL + path)
		assert.Equal(t, want, code, path)
	}
	assert.NotContains(t, worker.Output(), apiKey)
}
