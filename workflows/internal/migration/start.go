package migration

import (
	"fmt"
	"time"

	"github.com/interlock-ops/interlock/internal/decide"
	"github.com/interlock-ops/interlock/internal/model"
	"github.com/interlock-ops/interlock/workflows/internal/op"
)

// maxRefusals is low because each takes up an entry of the ledger for good.
const maxRefusals = 5

// Refusal is a run of attempts that sent nothing.
type Refusal struct {
	Verdict model.Verdict `json:"verdict"`
	Count   int           `json:"count"`
	At      time.Time     `json:"at"`
}

// Snapshots are of the data as one entry of the ledger left it.
type Snapshots struct {
	Token      string `json:"token"`
	After      int    `json:"after"`
	InstanceID string `json:"instanceId"`
	// IDs is empty until they have been asked for, and Evidence until they are complete.
	IDs      []string        `json:"ids,omitempty"`
	Evidence *model.Evidence `json:"evidence,omitempty"`
}

func (s *Snapshots) resources() (resources []model.Resource) {
	if s == nil {
		return nil
	}
	for _, id := range s.IDs {
		resources = append(resources, model.Resource{Type: "snapshot", ID: id, Role: "snapshot", Detail: "taken before the run, and never deleted by Interlock"})
	}
	return resources
}

// start takes the next step towards the real run, while no entry is open. Each needs the gates afresh.
func (r *Runbook) start(o *op.Op, survey model.MigrationSurvey) error {
	if err := r.heedRefusal(o); err != nil {
		return err
	}
	if r.ProbeToken == "" {
		r.ProbeToken = op.Token(o.Context())
	}
	ready, err := op.UntilReady(o, time.Duration(r.spec.Ready.WithDefaults().Timeout), gates.AwaitInstance, decide.MigrationGates(r.spec, r.ProbeToken))
	if err != nil {
		return err
	}
	// A dry run and a snapshot say nothing of data that another run has changed since.
	last := survey.Last
	rehearsed := last.Ended(model.RunSucceeded) && last.Claim.DryRun && last.Claim.Token == r.Token && last.Claim.InstanceID == ready.Instance.ID
	if r.spec.DryRun != nil && !rehearsed {
		return r.send(o, survey, ready, true)
	}
	if len(r.spec.Snapshots) > 0 {
		if err := r.snapshot(o, last, ready.Instance); err != nil {
			return err
		}
		ready.Evidence = append(ready.Evidence, *r.Snapshots.Evidence)
	}
	return r.send(o, survey, ready, false)
}

func (r *Runbook) heedRefusal(o *op.Op) error {
	const step = "send the command"
	if r.Refusal == nil {
		return nil
	}
	verdict := r.Refusal.Verdict
	verdict.Message = "nothing was sent: " + verdict.Message
	if verdict.State == model.Blocked || r.Refusal.Count >= maxRefusals {
		verdict.State = model.Blocked
		return o.Expect(step, verdict, 0)
	}
	return o.Delay(step, verdict, r.Refusal.At.Add(op.Backoff(2*r.Refusal.Count)))
}

// snapshot returns nil only in a pass after the one that saw them complete, so that the gates and the ledger are seen after the wait.
func (r *Runbook) snapshot(o *op.Op, last *model.LedgerEntry, instance model.ReadyInstance) (err error) {
	const step = "snapshot the volumes"
	after := 0
	if last != nil {
		after = last.Number
	}
	if s := r.Snapshots; s == nil || s.After != after || s.InstanceID != instance.ID {
		r.Snapshots = &Snapshots{Token: op.Token(o.Context()), After: after, InstanceID: instance.ID}
	}
	snapshots := r.Snapshots
	switch {
	case snapshots.Evidence != nil:
		return nil
	case len(snapshots.IDs) == 0:
		volumes, verdict := decide.SnapshotVolumes(r.spec, instance)
		if err := o.Expect(step, verdict, 0); err != nil {
			return err
		}
		order := model.SnapshotOrder{Region: r.spec.Region, OperationID: r.spec.ID(), Token: snapshots.Token, VolumeIDs: volumes}
		if snapshots.IDs, err = op.Do(o, step, migrations.TakeSnapshots, order); err != nil {
			return err
		}
		o.Note(model.EventDone, "started the snapshots "+model.Some(snapshots.IDs))
	}
	question := model.SnapshotQuestion{Region: r.spec.Region, IDs: snapshots.IDs}
	evidence, err := op.Until(o, "wait for "+model.Some(snapshots.IDs), model.ProofSnapshot, time.Duration(r.spec.Timeout), migrations.AwaitSnapshots, question)
	if err != nil {
		return err
	}
	snapshots.Evidence, r.ProbeToken = &evidence, ""
	return op.ErrAgain
}

func (r *Runbook) send(o *op.Op, survey model.MigrationSurvey, ready model.Readiness, dryRun bool) error {
	order := model.RunOrder{Spec: r.spec, DryRun: dryRun, Number: survey.Entries + 1, Token: r.Token, Instance: ready.Instance, Doubted: survey.Doubted}
	name := decide.RunName(model.LedgerClaim{Version: r.spec.Version, DryRun: dryRun})
	sent, err := op.Do(o, "send "+name, migrations.ClaimAndSend, order)
	if err != nil {
		return err
	}
	if sent.Claimed {
		r.Written, r.Sent = 2*order.Number-1, sent
	}
	if sent.Unsent != nil {
		refusal := Refusal{Verdict: *sent.Unsent, Count: 1, At: o.Now()}
		if r.Refusal != nil {
			refusal.Count += r.Refusal.Count
		}
		r.Unsent, r.Refusal = append(r.Unsent, sent.Marker), &refusal
		return op.ErrAgain
	}
	r.Refusal = nil
	message := fmt.Sprintf("sent %s to %s, as SSM command %s", name, ready.Instance.ID, sent.CommandID)
	if sent.CommandID == "" {
		message = fmt.Sprintf("may have sent %s to %s: SSM's reply was lost", name, ready.Instance.ID)
	}
	claimed := model.Evidence{Proof: model.ProofClaimed, Detail: fmt.Sprintf("created entry %d of %s", order.Number, model.LedgerOf(r.spec).Path())}
	o.Note(model.EventDone, message, append(ready.Evidence, claimed)...)
	return op.ErrAgain
}
