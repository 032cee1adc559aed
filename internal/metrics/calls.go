package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/interlock-ops/interlock/internal/core"
)

// Result is how a call to the outside fared.
type Result string

// The results. Refused is any other answer that is a no, such as "not found", and Failed is a 5xx or no answer.
const (
	OK        Result = "ok"
	Throttled Result = "throttled"
	Denied    Result = "denied"
	Refused   Result = "refused"
	Failed    Result = "failed"
)

// ResultOf is the result of a call to AWS that failed for a reason.
func ResultOf(reason core.Reason) Result {
	switch reason {
	case core.Throttled:
		return Throttled
	case core.AccessDenied:
		return Denied
	case core.AWSUnavailable:
		return Failed
	default:
		return Refused
	}
}

// Calls counts calls to the outside. The zero value counts nothing.
type Calls struct{ counter *prometheus.CounterVec }

// Count adds one call.
func (c Calls) Count(service, action string, result Result) {
	if c.counter != nil {
		c.counter.WithLabelValues(service, action, string(result)).Inc()
	}
}

// Expect shows that no such call has succeeded yet.
func (c Calls) Expect(service, action string) {
	if c.counter != nil {
		c.counter.WithLabelValues(service, action, string(OK))
	}
}
