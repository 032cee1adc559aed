package kube

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/interlock-ops/interlock/internal/metrics"
)

// counting tells the metrics of each request that leaves.
type counting struct {
	http.RoundTripper
	calls metrics.Calls
}

func (c counting) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := c.RoundTripper.RoundTrip(request)
	if !errors.Is(request.Context().Err(), context.Canceled) {
		c.calls.Count("Kubernetes", request.Method, resultOf(request, response))
	}
	return response, err
}

func resultOf(request *http.Request, response *http.Response) metrics.Result {
	switch {
	case response == nil, response.StatusCode >= http.StatusInternalServerError:
		return metrics.Failed
	// A disruption budget refuses an eviction with the same status.
	case response.StatusCode == http.StatusTooManyRequests && !strings.HasSuffix(request.URL.Path, "/eviction"):
		return metrics.Throttled
	case response.StatusCode == http.StatusUnauthorized, response.StatusCode == http.StatusForbidden:
		return metrics.Denied
	case response.StatusCode >= http.StatusBadRequest:
		return metrics.Refused
	}
	return metrics.OK
}
