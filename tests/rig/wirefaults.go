package rig

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/interlock-ops/interlock/internal/sandbox"
)

var errCut = errors.New("the line was cut")

// WireModes are the ways in which a call can go wrong. Every GET is a quorum read, so only an informer's can be stale.
func WireModes(call string) []sandbox.Mode {
	switch {
	case OfInformer(call):
		return []sandbox.Mode{sandbox.FailBefore, sandbox.Throttled, sandbox.Stale}
	case IsRead(call):
		return []sandbox.Mode{sandbox.FailBefore, sandbox.Throttled, sandbox.Empty}
	}
	return []sandbox.Mode{sandbox.FailBefore, sandbox.Throttled, sandbox.FailAfter, sandbox.Late}
}

// Fault has a call go wrong. A watch is behind by the delay, a write late by at most that, and a listing as old as the wire.
func (w *Wire) Fault(mode sandbox.Mode, delay time.Duration) Tamper {
	return func(_ int, request *http.Request, server http.RoundTripper) (*http.Response, error) {
		switch mode {
		case sandbox.FailAfter:
			return nil, errors.Join(errCut, deliver(request, server))
		case sandbox.Throttled:
			// With a Retry-After, client-go would try again and Interlock never know.
			return Answer(request, http.StatusTooManyRequests, `{"apiVersion": "v1", "kind": "Status", "status": "Failure", "reason": "TooManyRequests", "code": 429}`), nil
		case sandbox.Empty:
			return Answer(request, http.StatusOK, "{}"), nil
		case sandbox.Stale:
			if !request.URL.Query().Has("watch") {
				return server.RoundTrip(AsOf(w.laid, request))
			}
			reply, err := server.RoundTrip(request)
			if err == nil {
				reply.Body = lagging(request.Context(), reply.Body, delay)
			}
			return reply, err
		case sandbox.Late:
			return nil, errors.Join(errCut, w.holdBack(request, server, delay))
		default:
			return nil, errCut
		}
	}
}

// Answer makes up the API server's reply to a request.
func Answer(request *http.Request, code int, body string) *http.Response {
	return &http.Response{StatusCode: code, Request: request, Header: http.Header{"Content-Type": {"application/json"}}, Body: io.NopCloser(strings.NewReader(body))}
}

// AsOf asks for the listing that there was at a resource version.
func AsOf(version string, request *http.Request) *http.Request {
	request = request.Clone(request.Context())
	request.URL.RawQuery = "resourceVersionMatch=Exact&resourceVersion=" + version
	return request
}

// deliver makes a call whose reply nobody reads.
func deliver(request *http.Request, server http.RoundTripper) error {
	reply, err := server.RoundTrip(request)
	if err != nil {
		return err
	}
	return reply.Body.Close()
}

// lagging gives each piece of a stream some time after it came.
func lagging(ctx context.Context, stream io.ReadCloser, lag time.Duration) io.ReadCloser {
	type piece struct {
		data []byte
		due  time.Time
	}
	const room = 1 << 12
	pieces := make(chan piece, room)
	reader, writer := io.Pipe()
	go func() {
		defer close(pieces)
		buffer := make([]byte, 32<<10)
		for err := error(nil); err == nil; {
			var n int
			if n, err = stream.Read(buffer); n > 0 {
				pieces <- piece{bytes.Clone(buffer[:n]), time.Now().Add(lag)}
			}
		}
	}()
	go func() {
		defer writer.Close()
		for p := range pieces {
			select {
			case <-time.After(time.Until(p.due)):
			case <-ctx.Done():
			}
			if _, err := writer.Write(p.data); err != nil {
				_ = stream.Close() // The reader has left, and this ends the pieces.
			}
		}
	}()
	return reader
}

// straggler is a write that its sender has given up on, and that is still on its way.
type straggler struct {
	method, url string
	// overtaken is told when the same call has been made again.
	overtaken chan struct{}
}

// holdBack has a write arrive once its retry has been answered, or after a delay if none comes.
func (w *Wire) holdBack(request *http.Request, server http.RoundTripper, delay time.Duration) error {
	late := request.Clone(context.WithoutCancel(request.Context()))
	body, err := io.ReadAll(request.Body)
	if err != nil {
		return err
	}
	late.Body = io.NopCloser(bytes.NewReader(body))
	s := &straggler{request.Method, request.URL.String(), make(chan struct{}, 1)}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.stragglers = append(w.stragglers, s)
	go func() {
		select {
		case <-s.overtaken:
		case <-time.After(delay):
		}
		_ = deliver(late, server) // What it does shows in the record.
		w.mu.Lock()
		defer w.mu.Unlock()
		w.stragglers = slices.DeleteFunc(w.stragglers, func(other *straggler) bool { return other == s })
	}()
	return nil
}

// overtake returns the way to let go the stragglers that a call repeats.
func (w *Wire) overtake(request *http.Request) (answered func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	repeated := slices.DeleteFunc(slices.Clone(w.stragglers), func(s *straggler) bool { return s.method != request.Method || s.url != request.URL.String() })
	return func() {
		for _, s := range repeated {
			select {
			case s.overtaken <- struct{}{}:
			default:
			}
		}
	}
}

// Idle reports whether every late write has arrived.
func (w *Wire) Idle() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.stragglers) == 0
}
