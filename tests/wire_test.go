package tests

import (
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"strings"
	"sync"
)

// wire lies between a worker and the API server. It counts the calls within a namespace, such as
// "PUT statefulsets/scale", and lets a test tamper with them.
type wire struct {
	mu      sync.Mutex
	calls   map[string]int
	tampers map[string]tamper
}

// tamper stands in for the nth call of its kind, counted from 0.
type tamper func(nth int, request *http.Request, server http.RoundTripper) (*http.Response, error)

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }

func (w *wire) around(server http.RoundTripper) http.RoundTripper {
	return roundTripper(func(request *http.Request) (*http.Response, error) {
		_, path, namespaced := strings.Cut(request.URL.Path, "/namespaces/")
		parts := strings.Split(path, "/") // namespace, resource, name, subresource
		if !namespaced {
			return server.RoundTrip(request)
		}
		call := request.Method + " " + parts[1]
		if len(parts) > 3 {
			call += "/" + parts[3]
		}
		w.mu.Lock()
		if w.calls == nil {
			w.calls = map[string]int{}
		}
		nth, tamper := w.calls[call], w.tampers[call]
		w.calls[call]++
		w.mu.Unlock()
		if tamper == nil {
			return server.RoundTrip(request)
		}
		return tamper(nth, request, server)
	})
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

var errCut = errors.New("the line was cut")

// The ways in which one call goes wrong.
var wireFaults = map[string]tamper{
	"FailBefore": func(int, *http.Request, http.RoundTripper) (*http.Response, error) { return nil, errCut },
	"FailAfter": func(_ int, request *http.Request, server http.RoundTripper) (*http.Response, error) {
		reply, err := server.RoundTrip(request)
		if err == nil {
			err = errors.Join(errCut, reply.Body.Close())
		}
		return nil, err
	},
	"Empty": func(_ int, request *http.Request, _ http.RoundTripper) (*http.Response, error) {
		return &http.Response{
			StatusCode: http.StatusOK, Request: request,
			Header: http.Header{"Content-Type": {"application/json"}}, Body: io.NopCloser(strings.NewReader("{}")),
		}, nil
	},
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
