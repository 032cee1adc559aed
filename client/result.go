package client

import (
	"errors"

	"github.com/interlock-ops/interlock/internal/remote"
)

// activityResult carries an answer from an activity to its workflow. A halt is an answer, and no failure of the activity.
// The JSON is in the histories of users' workflows, so keys may be added but never renamed.
type activityResult struct {
	Ref    Ref          `json:"ref"`
	Status Status       `json:"status,omitzero"`
	Error  *errorRecord `json:"error,omitempty"`
}

// errorRecord is enough to make the same error again in the workflow.
type errorRecord struct {
	Class   string `json:"class"`
	Message string `json:"message"`
	// At most one of these is set, for the error's type.
	Outcome bool          `json:"outcome,omitempty"`
	Stuck   bool          `json:"stuck,omitempty"`
	Refused *RefusedError `json:"refused,omitempty"`
}

// finalErrors are those that a workflow is told of. After any other, Temporal runs the activity again.
var finalErrors = []struct {
	name string
	err  error
}{
	{"Halted", ErrHalted},
	{"Failed", ErrFailed},
	{"Superseded", ErrSuperseded},
	{"Refused", ErrRefused},
	{"Ended", ErrEnded},
	{"Invalid", ErrInvalid},
	{"NotFound", ErrNotFound},
	{"Encryption", ErrEncryption},
	{"NoWorker", ErrNoWorker},
}

func resultOf(ref Ref, status Status, err error) (activityResult, error) {
	result := activityResult{Ref: ref, Status: status}
	if err == nil {
		return result, nil
	}
	for _, final := range finalErrors {
		if errors.Is(err, final.err) {
			result.Error = recordError(final.name, err)
			return result, nil
		}
	}
	return activityResult{}, err
}

func recordError(class string, err error) *errorRecord {
	refused, _ := errors.AsType[*RefusedError](err)
	return &errorRecord{
		Class:   class,
		Message: err.Error(),
		Outcome: errors.As(err, new(*OutcomeError)),
		Stuck:   isStuck(err),
		Refused: refused,
	}
}

func (r *errorRecord) restore(status Status) error {
	switch {
	case r.Stuck:
		return &StuckError{Status: status}
	case r.Refused != nil:
		return r.Refused
	case r.Outcome:
		return &OutcomeError{Status: status, Err: r.class()}
	default:
		return remote.Errorf(r.class(), "%s", r.Message)
	}
}

func (r *errorRecord) class() error {
	for _, final := range finalErrors {
		if final.name == r.Class {
			return final.err
		}
	}
	return errors.New(r.Class) // A newer worker ran the activity.
}
