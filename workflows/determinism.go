package workflows

import (
	"go.temporal.io/sdk/workflow"

	"github.com/interlock-ops/interlock/internal/model"
	"github.com/interlock-ops/interlock/workflows/internal/deploy"
	"github.com/interlock-ops/interlock/workflows/internal/drain"
	"github.com/interlock-ops/interlock/workflows/internal/fleet"
	"github.com/interlock-ops/interlock/workflows/internal/migration"
	"github.com/interlock-ops/interlock/workflows/internal/op"
	"github.com/interlock-ops/interlock/workflows/internal/scaledown"
)

var _ = showRunbooksToWorkflowcheck

// showRunbooksToWorkflowcheck is never run. The kernel calls runbooks through an
// interface, where workflowcheck cannot follow, so each is called by name here.
func showRunbooksToWorkflowcheck(_ workflow.Context, o *op.Op, f *fleet.Runbook, r *ready, d *drain.Runbook, s *scaledown.Runbook, m *migration.Runbook, p *deploy.Runbook) {
	f.Apply(o, nil, false)
	f.Resume(op.Halt{}, nil)
	_, _ = f.Pass(o), f.Control(o, "", model.Control{})
	_, _ = f.OnAbort(o)

	r.Apply(o, nil, false)
	_ = r.Pass(o)
	d.Apply(o, nil, false)
	d.Resume(op.Halt{}, nil)
	_ = d.Pass(o)
	_, _ = d.OnAbort(o)

	s.Apply(o, nil, false)
	s.Resume(op.Halt{}, nil)
	_, _ = s.Pass(o), s.WhileHalted(o)
	_, _ = s.OnAbort(o)

	m.Apply(o, nil, false)
	m.Resume(op.Halt{}, nil)
	_, _ = m.Pass(o), m.MayReplace()
	_, _ = m.OnAbort(o)

	p.Apply(o, nil, false)
	p.Resume(op.Halt{}, nil)
	_, _ = p.Pass(o), p.Control(o, "", model.Control{})
	_, _ = p.Watchful(), p.WhileHalted(o)
	_, _ = p.OnAbort(o)
}
