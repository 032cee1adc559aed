// Package checks is how a runbook waits for, and plans, the checks of its spec.
package checks

import (
	"errors"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/checks"
	"github.com/interlock-ops/interlock/workflows/internal/op"
)

// interval is how often checks that do not pass are read again. The runbook goes on observing in between.
const interval = 5 * time.Second

// Gate holds a runbook's steps back until its checks pass. It is part of the runbook's memory.
type Gate struct {
	// Token keeps the result of a Job from counting after a retry, or for another spec.
	Token string `json:"token,omitempty"`
}

// Reset has each Job run again.
func (g *Gate) Reset() { g.Token = "" }

// Request asks about some checks on one occasion.
func (g *Gate) Request(o *op.Op, region string, list []config.Check, occasion string) checks.Request {
	if g.Token == "" {
		g.Token = op.Token(o.Context())
	}
	return checks.Request{Region: region, Checks: list, Round: g.Token + " " + occasion}
}

// Read asks the sources once. A worker that does not answer leaves the checks unknown.
func Read(ctx workflow.Context, request checks.Request) core.Verdict {
	verdict, err := op.Try(ctx, "read the checks", checks.ReadChecks, request)
	if problem, failed := errors.AsType[*core.Problem](err); failed {
		return checks.Unanswered(problem.Verdict)
	}
	return verdict
}

// Expect is op.Expect for a verdict from Read. It has the runbook come back in time for the next read.
func Expect(o *op.Op, step string, verdict core.Verdict, timeout time.Duration) error {
	return op.WakeBy(o.Expect(step, verdict, timeout), o.Now().Add(interval))
}

// Plan adds to a plan what the checks say now. With no region, the alarms are in the worker's.
func Plan(ctx workflow.Context, plan *core.Plan, region string, list []config.Check) {
	list = checks.WithoutJobs(plan, list)
	if len(list) > 0 {
		plan.Expect(Read(ctx, checks.Request{Region: region, Checks: list}))
	}
}

// Evidence is how checks that pass stand in the audit trail.
func Evidence(verdict core.Verdict) core.Evidence {
	return core.Evidence{Proof: checks.Proof, Detail: verdict.Message}
}
