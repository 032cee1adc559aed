package remote

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.temporal.io/api/serviceerror"

	"github.com/interlock-ops/interlock/internal/core"
)

// CallTimeout bounds one request to Temporal, which for a query needs a worker too.
const CallTimeout = 15 * time.Second

// The classes into which Explain sorts Temporal's errors.
var (
	ErrInvalid     = errors.New("invalid request")
	ErrUnreachable = errors.New("no answer from Temporal or a worker")
)

// Call makes one request to Temporal for a user, and explains any failure.
func Call[T any](ctx context.Context, t Temporal, request func(context.Context) (T, error)) (T, error) {
	bounded, cancel := context.WithTimeout(ctx, CallTimeout)
	defer cancel()
	result, err := request(bounded)
	err = t.Explain(bounded, err)
	if err != nil && ctx.Err() != nil {
		err = Classify(ctx.Err(), err)
	}
	return result, err
}

// Explain gives a class and plain words to the error of a request that was made with ctx.
func (t Temporal) Explain(ctx context.Context, err error) error {
	switch {
	case err == nil, errors.Is(err, ErrNotFound):
		return err
	case errors.Is(ctx.Err(), context.Canceled):
		return Errorf(context.Canceled, "interrupted before Temporal answered")
	case errors.As(err, new(*serviceerror.InvalidArgument)), errors.As(err, new(*serviceerror.QueryFailed)):
		return Errorf(ErrInvalid, "Temporal refused the request: %s", core.OneLine(err.Error()))
	case TimedOut(ctx, err):
		return Errorf(ErrUnreachable, "no worker answered through Temporal%s", t.At())
	case errors.As(err, new(serviceerror.ServiceError)):
		return Errorf(ErrUnreachable, "Temporal%s: %w", t.At(), err)
	}
	return err
}

// TimedOut reports whether a request that failed got no answer, and so may have taken effect.
func TimedOut(ctx context.Context, err error) bool {
	return ctx.Err() != nil || errors.As(err, new(*serviceerror.DeadlineExceeded))
}

// At returns " at HOST:PORT" for a message, or nothing if the address is not known.
func (t Temporal) At() string {
	if t.Address == "" {
		return ""
	}
	return " at " + t.Address
}

// Classify returns an error that reads as err, and that errors.Is also takes for class.
func Classify(class, err error) error { return &classifiedError{class: class, err: err} }

// Errorf is Classify for a new error.
func Errorf(class error, format string, args ...any) error {
	return Classify(class, fmt.Errorf(format, args...))
}

type classifiedError struct{ class, err error }

func (e *classifiedError) Error() string   { return e.err.Error() }
func (e *classifiedError) Unwrap() []error { return []error{e.class, e.err} }
