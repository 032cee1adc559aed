package rig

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

// Wire lies between a worker and the API server. It counts the calls, such as "PUT statefulsets/scale",
// and lets a test tamper with them. An informer's are WATCH, and CACHED for the listing that fills its cache.
type Wire struct {
	// laid is the cluster's resource version when the wire was.
	laid string

	mu      sync.Mutex
	calls   map[string]int
	tampers map[string]Tamper
	// stragglers are the writes that have yet to arrive.
	stragglers []*straggler
}

// AnyCall stands for the calls that have no tamper of their own.
const AnyCall = "*"

// Tamper stands in for the nth call of its kind, counted from 0.
type Tamper func(nth int, request *http.Request, server http.RoundTripper) (*http.Response, error)

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }

// WireTo gives the rig's next worker a cluster, at the end of a wire.
func (r *Rig) WireTo(cluster *testbed.Cluster) *Wire {
	now, err := cluster.Client.CoreV1().Namespaces().List(r.Context(), metav1.ListOptions{Limit: 1})
	require.NoError(r, err)
	w := &Wire{laid: now.ResourceVersion}
	r.Kubernetes = rest.CopyConfig(cluster.Worker.Config)
	r.Kubernetes.Wrap(w.around)
	return w
}

// informersPage is how many objects an informer lists at a time. No other listing has that limit.
const informersPage = "500"

// CallOf names a request to the API server by its verb and its resource.
func CallOf(request *http.Request) string {
	_, path, _ := strings.Cut(request.URL.Path, "/v1/")
	parts := strings.Split(path, "/")
	if parts[0] == "namespaces" && len(parts) > 2 {
		parts = parts[2:]
	}
	switch resource := parts[0]; {
	case request.URL.Query().Has("watch"):
		return "WATCH " + resource
	case request.URL.Query().Get("resourceVersion") == "0", request.URL.Query().Get("limit") == informersPage:
		return "CACHED " + resource
	case len(parts) > 2:
		return request.Method + " " + resource + "/" + parts[2]
	default:
		return request.Method + " " + resource
	}
}

// IsRead reports whether a call changes nothing.
func IsRead(call string) bool { return strings.HasPrefix(call, "GET") || OfInformer(call) }

// OfInformer reports whether a call is one by which an informer keeps its cache.
func OfInformer(call string) bool {
	return strings.HasPrefix(call, "WATCH") || strings.HasPrefix(call, "CACHED")
}

func (w *Wire) around(server http.RoundTripper) http.RoundTripper {
	return roundTripper(func(request *http.Request) (*http.Response, error) {
		defer w.overtake(request)()
		nth, tamper := w.next(CallOf(request))
		if tamper == nil {
			return server.RoundTrip(request)
		}
		return tamper(nth, request, server)
	})
}

func (w *Wire) next(call string) (nth int, t Tamper) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.calls == nil {
		w.calls = map[string]int{}
	}
	if t = w.tampers[call]; t == nil {
		t = w.tampers[AnyCall]
	}
	w.calls[call]++
	return w.calls[call] - 1, t
}

// On has a tamper deal with every later call of a name.
func (w *Wire) On(call string, t Tamper) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.tampers == nil {
		w.tampers = map[string]Tamper{}
	}
	w.tampers[call] = t
}

// Counts returns how often each call has been made.
func (w *Wire) Counts() map[string]int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return maps.Clone(w.calls)
}

// Count returns how often one call has been made.
func (w *Wire) Count(call string) int { return w.Counts()[call] }

// Freeze keeps the first call of a kind from arriving, and returns the way to deliver it later, which gives its HTTP status.
func (w *Wire) Freeze(call string) <-chan func() (int, error) {
	frozen := make(chan func() (int, error), 1)
	w.On(call, func(nth int, request *http.Request, server http.RoundTripper) (*http.Response, error) {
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
func (t Tamper) when(chosen func(nth int) bool) Tamper {
	return func(nth int, request *http.Request, server http.RoundTripper) (*http.Response, error) {
		if chosen(nth) {
			return t(nth, request, server)
		}
		return server.RoundTrip(request)
	}
}

// Receive waits for a value on a buffered channel.
func Receive[T any](r *Rig, from <-chan T) T {
	r.Helper()
	r.Eventually("the call", func() bool { return len(from) > 0 })
	return <-from
}
