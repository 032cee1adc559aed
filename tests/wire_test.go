package tests

import (
	"context"
	"maps"
	"net/http"
	"strings"
	"sync"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/interlock-ops/interlock/tests/testbed"
)

// wire lies between a worker and the API server. It counts the calls, such as "PUT statefulsets/scale",
// and lets a test tamper with them. An informer's are WATCH, and CACHED for a listing that may be of any age.
type wire struct {
	// laid is the cluster's resource version when the wire was.
	laid string

	mu      sync.Mutex
	calls   map[string]int
	tampers map[string]tamper
	// stragglers are the writes that have yet to arrive.
	stragglers []*straggler
}

// anyCall stands for the calls that have no tamper of their own.
const anyCall = "*"

// tamper stands in for the nth call of its kind, counted from 0.
type tamper func(nth int, request *http.Request, server http.RoundTripper) (*http.Response, error)

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }

// wireTo gives the rig's next worker a cluster, at the end of a wire.
func (r *rig) wireTo(cluster *testbed.Cluster) *wire {
	now, err := cluster.Client.CoreV1().Namespaces().List(r.Context(), metav1.ListOptions{Limit: 1})
	require.NoError(r, err)
	w := &wire{laid: now.ResourceVersion}
	r.kubernetes = rest.CopyConfig(cluster.Worker.Config)
	r.kubernetes.Wrap(w.around)
	return w
}

func callOf(request *http.Request) string {
	_, path, _ := strings.Cut(request.URL.Path, "/v1/")
	parts := strings.Split(path, "/")
	if parts[0] == "namespaces" {
		parts = parts[2:]
	}
	switch resource := parts[0]; {
	case request.URL.Query().Has("watch"):
		return "WATCH " + resource
	case request.URL.Query().Get("resourceVersion") == "0":
		return "CACHED " + resource
	case len(parts) > 2:
		return request.Method + " " + resource + "/" + parts[2]
	default:
		return request.Method + " " + resource
	}
}

func isRead(call string) bool { return strings.HasPrefix(call, "GET") || ofInformer(call) }

func ofInformer(call string) bool {
	return strings.HasPrefix(call, "WATCH") || strings.HasPrefix(call, "CACHED")
}

func (w *wire) around(server http.RoundTripper) http.RoundTripper {
	return roundTripper(func(request *http.Request) (*http.Response, error) {
		defer w.overtake(request)()
		nth, tamper := w.next(callOf(request))
		if tamper == nil {
			return server.RoundTrip(request)
		}
		return tamper(nth, request, server)
	})
}

func (w *wire) next(call string) (nth int, t tamper) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.calls == nil {
		w.calls = map[string]int{}
	}
	if t = w.tampers[call]; t == nil {
		t = w.tampers[anyCall]
	}
	w.calls[call]++
	return w.calls[call] - 1, t
}

func (w *wire) on(call string, t tamper) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.tampers == nil {
		w.tampers = map[string]tamper{}
	}
	w.tampers[call] = t
}

func (w *wire) counts() map[string]int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return maps.Clone(w.calls)
}

func (w *wire) count(call string) int { return w.counts()[call] }

// freeze keeps the first call of a kind from arriving, and returns the way to deliver it later, which gives its HTTP status.
func (w *wire) freeze(call string) <-chan func() (int, error) {
	frozen := make(chan func() (int, error), 1)
	w.on(call, func(nth int, request *http.Request, server http.RoundTripper) (*http.Response, error) {
		if nth > 0 {
			return server.RoundTrip(request)
		}
		frozen <- func() (int, error) {
			reply, err := server.RoundTrip(request.WithContext(context.Background()))
			if err != nil {
				return 0, err
			}
			return reply.StatusCode, reply.Body.Close()
		}
		<-request.Context().Done()
		return nil, request.Context().Err()
	})
	return frozen
}

// when has only some calls tampered with.
func (t tamper) when(chosen func(nth int) bool) tamper {
	return func(nth int, request *http.Request, server http.RoundTripper) (*http.Response, error) {
		if chosen(nth) {
			return t(nth, request, server)
		}
		return server.RoundTrip(request)
	}
}

func receive[T any](r *rig, from <-chan T) T {
	r.Helper()
	r.eventually("the call", func() bool { return len(from) > 0 })
	return <-from
}
