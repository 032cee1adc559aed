package kube

import (
	"net/http"

	"github.com/interlock-ops/interlock/activities/internal/fence"
)

// fenced is below the client's rate limit and its retries, so each write is checked as it leaves.
type fenced struct{ http.RoundTripper }

func (f fenced) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Method != http.MethodGet {
		if err := fence.Check(request.Context()); err != nil {
			if request.Body != nil {
				_ = request.Body.Close() // It is in memory.
			}
			return nil, err
		}
	}
	return f.RoundTripper.RoundTrip(request)
}
