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
			return nil, refused(request, err)
		}
	}
	return f.RoundTripper.RoundTrip(request)
}

// refused is for a RoundTripper that does not send a request, and has to close its body all the same.
func refused(request *http.Request, err error) error {
	if request.Body != nil {
		_ = request.Body.Close() // It is in memory.
	}
	return err
}
