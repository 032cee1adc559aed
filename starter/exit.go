package starter

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/interlock-ops/interlock/client"
	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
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
func outcome(status core.Status) error {
	err := client.Outcome(status)
	if err == nil {
		return nil
	}
	return &exitError{code: codeOf(err)}
}

func codeOf(err error) int {
	var exit *exitError
	switch {
	case err == nil:
		return exitOK
	case errors.As(err, &exit):
		return exit.code
	case errors.Is(err, client.ErrHalted):
		return exitHalted
	case errors.Is(err, client.ErrUnreachable):
		return exitUnreachable
	case isInvalid(err):
		return exitInvalid
	case goesOn(err):
		return exitGoesOn
	}
	return exitFailed
}

func isInvalid(err error) bool {
	return errors.As(err, new(config.Faults)) ||
		errors.Is(err, client.ErrInvalid) ||
		errors.Is(err, client.ErrRefused) ||
		errors.Is(err, client.ErrNotFound) ||
		errors.Is(err, client.ErrEncryption)
}

// goesOn reports whether the command only stopped waiting for the answer to its request.
func goesOn(err error) bool {
	pending, isPending := errors.AsType[*client.PendingError](err)
	if !isPending {
		return false
	}
	return pending.Err == nil || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded)
}

// mostSevere joins the errors of several operations under the code that most needs attention.
func mostSevere(errs []error) error {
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
			a.progress.linef("%s", core.OneLine(fault.String()))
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
