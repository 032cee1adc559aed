package starter

import (
	"errors"
	"fmt"
	"slices"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/model"
)

// The exit codes, which scripts rely on.
const (
	exitOK          = 0
	exitFailed      = 1
	exitInvalid     = 2
	exitHalted      = 3
	exitGoesOn      = 4
	exitUnreachable = 5
)

// exitError carries an exit code. With no cause, all has been said already.
type exitError struct {
	code  int
	cause error
}

func (e *exitError) Error() string {
	if e.cause == nil {
		return ""
	}
	return e.cause.Error()
}

func (e *exitError) Unwrap() error { return e.cause }

func exitf(code int, format string, args ...any) error {
	return &exitError{code, fmt.Errorf(format, args...)}
}

func invalidf(format string, args ...any) error { return exitf(exitInvalid, format, args...) }

// outcome is the exit that an operation's phase calls for.
func outcome(status model.Status) error {
	switch {
	case status.Phase == model.Failed && status.Reason.Refusal():
		return &exitError{code: exitInvalid}
	// A drain that has lost work is steady for as long as it holds its instance.
	case status.Phase == model.Failed, status.Phase == model.Aborted, status.Reason == model.WorkLost:
		return &exitError{code: exitFailed}
	case status.Phase == model.Halted:
		return &exitError{code: exitHalted}
	default:
		return nil
	}
}

func codeOf(err error) int {
	var exit *exitError
	switch {
	case err == nil:
		return exitOK
	case errors.As(err, &exit):
		return exit.code
	case errors.As(err, new(config.Faults)):
		return exitInvalid
	}
	return exitFailed
}

// gravest joins the errors of several operations under the code that most needs attention.
func gravest(errs []error) error {
	rank := []int{exitOK, exitGoesOn, exitHalted, exitFailed, exitInvalid, exitUnreachable}
	worst := &exitError{}
	for _, err := range errs {
		if code := codeOf(err); slices.Index(rank, code) > slices.Index(rank, worst.code) {
			worst.code = code
		}
		if err != nil && err.Error() != "" {
			worst.cause = errors.Join(worst.cause, err)
		}
	}
	return worst
}

// report tells of an error, and returns its exit code.
func (a *app) report(err error) int {
	var faults config.Faults
	switch {
	case err == nil || err.Error() == "":
	case errors.As(err, &faults):
		// Bare, so that an editor can follow each line to its place.
		for _, fault := range faults {
			a.progress.linef("%s", model.OneLine(fault.String()))
		}
		if a.wantsJSON() {
			a.out.json(struct {
				Faults config.Faults `json:"faults"`
			}{faults})
		}
	default:
		a.progress.linef("%s %s", a.progress.bad.Render("error:"), err)
	}
	return codeOf(err)
}
