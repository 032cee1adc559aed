package op

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"go.temporal.io/sdk/workflow"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
)

// start reads the workflow's argument. A later run has one that was checked already.
func (e *engine[S]) start(input json.RawMessage, first bool) (spec S, err error) {
	e.region = e.env.Region
	if parts := strings.Split(e.state.Status.ID, "/"); len(parts) > 2 && strings.EqualFold(parts[0], spec.Kind()) {
		e.region = parts[1]
	}
	if first {
		if e.spec, err = e.check(input); err != nil {
			return spec, err
		}
		e.state.Request, e.state.Requester = "the spec that it was started with", requesterIn(input)
	}
	if spec, err = e.decode(e.spec); err != nil {
		return spec, err
	}
	e.state.Status.ID, e.longRunning = spec.ID(), spec.LongRunning() || e.state.AbortedBy != ""
	return spec, nil
}

// check validates a spec and returns its canonical form. The result is recorded,
// so that a release with other rules still replays what an earlier one decided.
func (e *engine[S]) check(input json.RawMessage) (json.RawMessage, error) {
	type checked struct {
		Spec  json.RawMessage `json:"spec,omitempty"`
		Fault string          `json:"fault,omitempty"`
		// Objection is that of the worker's limits.
		Objection string `json:"objection,omitempty"`
	}
	result := record(e.ctx, func() (result checked) {
		spec, err := e.parse(input)
		if err == nil {
			result.Objection = textOf(e.runtime.Limits.Spec(spec))
			result.Spec, err = json.Marshal(spec)
		}
		result.Fault, result.Objection = core.Clip(textOf(err), longestText), core.Clip(result.Objection, longestText)
		return result
	})
	if err := cmp.Or(errorOf(result.Fault), core.Forbidden(errorOf(result.Objection))); err != nil {
		return nil, err
	}
	return result.Spec, nil
}

// parse also refuses a spec for another resource than the workflow's id names, since one of the two is a mistake.
func (e *engine[S]) parse(input json.RawMessage) (config.Spec, error) {
	spec, err := config.Parse(input, e.state.Status.Kind, e.region)
	if err != nil {
		return nil, err
	}
	id := workflow.GetInfo(e.ctx).WorkflowExecution.ID
	if id != spec.ID() && core.IsOperationID(id) {
		return nil, fmt.Errorf("the spec is for %s, but the workflow's id is %s", spec.ID(), id)
	}
	return spec, nil
}

// requesterIn returns who a spec says that it comes from.
func requesterIn(spec json.RawMessage) (requester core.Requester) {
	_ = json.Unmarshal(spec, &requester) // The spec has been checked.
	requester.By = core.Clip(core.OneLine(requester.By), longestName)
	requester.ApprovedBy = core.Clip(core.OneLine(requester.ApprovedBy), longestName)
	return requester
}

// Objection returns what the worker's limits have against a spec, the same on replay.
func Objection(ctx workflow.Context, runtime Runtime, spec config.Spec) error {
	return errorOf(record(ctx, func() string { return textOf(runtime.Limits.Spec(spec)) }))
}

// textOf and errorOf take an error, or none, into a history and back.
func textOf(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}

func errorOf(text string) error {
	if text == "" {
		return nil
	}
	return errors.New(text)
}

func (*engine[S]) decode(canonical json.RawMessage) (spec S, err error) {
	err = json.Unmarshal(canonical, &spec)
	return spec, err
}

// Token returns a random word, the same one on replay.
func Token(ctx workflow.Context) string {
	//workflowcheck:ignore record runs it as a side effect.
	return record(ctx, func() string { return strings.ToLower(rand.Text()) })
}

// record runs f once, and replays its result from then on.
func record[T any](ctx workflow.Context, f func() T) T {
	var value T
	if err := workflow.SideEffect(ctx, func(workflow.Context) any { return f() }).Get(&value); err != nil {
		panic(fmt.Sprintf("op: the history holds no %T here: %v", value, err))
	}
	return value
}
