package drain

import (
	"slices"
	"time"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/drain"
	"github.com/interlock-ops/interlock/workflows/internal/op"
)

// firstRelease is for replaying a run of a Drain operation that the first release began. Its next run has no use for it.
type firstRelease struct {
	// Causes and Proofs are those that the audit trail has told of.
	Causes []string     `json:"causes,omitempty"`
	Proofs []core.Proof `json:"proofs,omitempty"`

	isFirstRelease bool
}

// observeAsFirstRelease calls an activity of another name than a newer run does,
// so that an old worker cannot replay that run, and then decide for it in the old way.
func (r *runbook) observeAsFirstRelease(o *op.Op) (drain.Report, error) {
	report, err := op.Watch(o, "follow the drain", drain.FollowDrain, r.instance())
	if err != nil {
		return report, err
	}
	o.ShowResources(report.Resources)
	r.Reported = o.Now()
	for _, c := range report.Causes {
		if c.Admitted && c.Kind != drain.CauseRequest && !slices.Contains(r.Causes, c.ID()) {
			r.Causes = append(r.Causes, c.ID())
			o.Note(core.EventNoticed, c.String()+", from "+c.At.Format(time.RFC3339))
		}
	}
	for _, evidence := range report.Evidence {
		if !slices.Contains(r.Proofs, evidence.Proof) && report.Phase == core.Waiting {
			r.Proofs = append(r.Proofs, evidence.Proof)
			o.Note(core.EventDone, string(evidence.Proof)+": "+evidence.Detail)
		}
	}
	return report, nil
}
