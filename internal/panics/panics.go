// Package panics keeps a fault in one goroutine from ending the worker. Temporal's
// SDK recovers an activity's own goroutine, but none that the activity starts.
package panics

import (
	"fmt"
	"path"
	"runtime"
	"strings"

	"github.com/interlock-ops/interlock/internal/core"
)

// Recover turns a panic into an InternalError in err. It has to be deferred.
func Recover(err *error) {
	value := recover()
	if value == nil {
		return
	}
	const longest = 300
	cause := core.Clip(core.OneLine(fmt.Sprint(value)), longest)
	*err = core.Blockedf(core.InternalError, "panic at %s: %s", origin(), cause).
		WithRemedy("This is a fault in Interlock. Please report it with this message.").Err()
}

// Do returns a function's error, or its panic as one.
func Do(f func() error) (err error) {
	defer Recover(&err)
	return f()
}

// Call is Do for a function that has a result.
func Call[T any](f func() (T, error)) (value T, err error) {
	defer Recover(&err)
	return f()
}

// origin names the innermost lines of the panicking stack. Unlike a full trace, it stays the same while the fault does.
func origin() string {
	const skipped, searched, shown = 3, 16, 3
	callers := make([]uintptr, searched)
	found := runtime.Callers(skipped, callers)
	frames := runtime.CallersFrames(callers[:found])

	var lines []string
	for more := true; more && len(lines) < shown; {
		var frame runtime.Frame
		frame, more = frames.Next()
		if !strings.HasPrefix(frame.Function, "runtime.") {
			lines = append(lines, fmt.Sprintf("%s/%s:%d", path.Base(path.Dir(frame.File)), path.Base(frame.File), frame.Line))
		}
	}
	return strings.Join(lines, " < ")
}
