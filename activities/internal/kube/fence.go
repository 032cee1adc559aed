package kube

import (
	"net/http"
	"strings"

	"github.com/interlock-ops/interlock/activities/internal/fence"
	"github.com/interlock-ops/interlock/internal/core"
)

// fenced is below the client's rate limit and its retries, so each write is checked as it leaves.
// That is also what makes a dry run safe, whatever its callers do.
type fenced struct {
	http.RoundTripper
	dryRun bool
}

// accessReviews is the one path to which a POST only asks a question.
const accessReviews = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews"

func (f fenced) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Method != http.MethodGet {
		if f.dryRun && !strings.HasSuffix(request.URL.Path, accessReviews) {
			return nil, refused(request, core.HeldBack(request.Method+" "+request.URL.Path))
		}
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
