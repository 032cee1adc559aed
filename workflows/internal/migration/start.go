package migration

import (
	"fmt"
	"time"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/migration"
	"github.com/interlock-ops/interlock/internal/domain/ready"
	"github.com/interlock-ops/interlock/workflows/internal/gates"
	"github.com/interlock-ops/interlock/workflows/internal/op"
)

// maxRefusals is low because each takes up an entry of the ledger for good.
const maxRefusals = 5

// Refusal is a run of attempts that sent nothing.
type Refusal struct {
	Verdict core.Verdict `json:"verdict"`
	Count   int          `json:"count"`
	At      time.Time    `json:"at"`
}

// Snapshots are of the data as one entry of the ledger left it.
type Snapshots struct {
	Token      string `json:"token"`
	After      int    `json:"after"`
	InstanceID string `json:"instanceId"`
	// IDs is empty until they have been asked for, and Evidence until they are complete.
	IDs      []string       `json:"ids,omitempty"`
	Evidence *core.Evidence `json:"evidence,omitempty"`
}

func (s *Snapshots) resources() (resources []core.Resource) {
	if s == nil {
		return nil
	}
	for _, id := range s.IDs {
		resources = append(resources, core.Resource{Type: "snapshot", ID: id, Role: "snapshot", Detail: "taken before the run, and never deleted by Interlock"})
	}
	return resources
}

// start takes the next step towards the real run, while no entry is open. Each needs the gates afresh.
func (r *runbook) start(o *op.Op, state migration.Observation) error {
	if err := r.awaitResume(o); err != nil {
		return err
	}
	if err := r.backOffAfterRefusal(o); err != nil {
		return err
	}
	ready, err := r.awaitGates(o)
	if err != nil {
		return err
	}
	if state.Overtaker != nil {
		ready.Evidence = append(ready.Evidence, r.Order.Waiver.Evidence())
	}
	// A dry run and a snapshot say nothing of data that another run has changed since.
	last := state.Last
	if r.spec.DryRun != nil && !r.rehearsedBy(last, ready.Instance) {
		return r.send(o, state, ready, true)
	}
	if len(r.spec.Snapshots) > 0 {
		if err := r.snapshot(o, last, ready.Instance); err != nil {
			return err
		}
		ready.Evidence = append(ready.Evidence, *r.Snapshots.Evidence)
	}
	return r.send(o, state, ready, false)
}

// awaitResume waits out a pause that has held a run back. The probes and the snapshots may be days old by then.
func (r *runbook) awaitResume(o *op.Op) error {
	if !r.Paused {
		return nil
	}
	if err := o.Unpaused(); err != nil {
		return err
	}
	r.Paused, r.ProbeToken, r.Snapshots = false, "", nil
	return op.ErrAgain
}

// awaitGates passes a task at once, since it has no instance.
func (r *runbook) awaitGates(o *op.Op) (ready.Readiness, error) {
	if r.spec.Task != nil {
		return ready.Readiness{}, nil
	}
	if r.ProbeToken == "" {
		r.ProbeToken = op.Token(o.Context())
	}
	return gates.AwaitInstance(o, time.Duration(r.spec.Ready.WithDefaults().Timeout), ready.MigrationGates(r.spec, r.ProbeToken))
}

// rehearsedBy reports whether an entry, which may be nil, is a dry run that the real run can rely on.
func (r *runbook) rehearsedBy(entry *migration.LedgerEntry, instance ready.Instance) bool {
	if !entry.Ended(migration.RunSucceeded) || entry.Number == r.Unrehearsed {
		return false
	}
	return entry.Claim.DryRun && entry.Claim.Token == r.Token && entry.Claim.InstanceID == instance.ID
}

func (r *runbook) backOffAfterRefusal(o *op.Op) error {
	if r.Refusal == nil {
		return nil
	}
	step, result := "send the command", "nothing was sent: "
	if r.spec.Task != nil {
		step, result = "start the task", "no task was started: "
	}
	verdict := r.Refusal.Verdict
	verdict.Message = result + verdict.Message
	if verdict.State == core.Blocked || r.Refusal.Count >= maxRefusals {
		verdict.State = core.Blocked
		return o.Expect(step, verdict, 0)
	}
	return o.Delay(step, verdict, r.Refusal.At.Add(op.Backoff(2*r.Refusal.Count)))
}

// snapshot returns nil only in a reconcile after the one that saw them complete, so that the gates and the ledger are seen after the wait.
func (r *runbook) snapshot(o *op.Op, last *migration.LedgerEntry, instance ready.Instance) (err error) {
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
		volumes, verdict := migration.SnapshotVolumes(r.spec, instance)
		if err := o.Expect(step, verdict, 0); err != nil {
			return err
		}
		request := migration.SnapshotRequest{Region: r.spec.Region, OperationID: r.spec.ID(), Token: snapshots.Token, VolumeIDs: volumes}
		if snapshots.IDs, err = op.Do(o, step, migration.TakeSnapshots, request); err != nil {
			return err
		}
		o.Note(core.EventDone, "started the snapshots "+core.Some(snapshots.IDs))
	}
	request := migration.SnapshotWait{Region: r.spec.Region, IDs: snapshots.IDs}
	evidence, err := op.Until(o, "wait for "+core.Some(snapshots.IDs), core.ProofSnapshot, time.Duration(r.spec.Timeout), migration.AwaitSnapshots, request)
	if err != nil {
		return err
	}
	snapshots.Evidence, r.ProbeToken = &evidence, ""
	return op.ErrAgain
}

func (r *runbook) send(o *op.Op, state migration.Observation, ready ready.Readiness, dryRun bool) error {
	request := migration.RunRequest{Spec: r.spec, DryRun: dryRun, Number: state.Entries + 1, Token: r.Token, Instance: ready.Instance, Doubted: state.Doubted}
	if r.spec.DryRun != nil && !dryRun {
		request.Rehearsed = state.Last.Claim.Document
		if task := state.Last.Claim.Task; task != nil {
			request.RehearsedDefinition = task.Definition
		}
	}
	name := migration.RunName(migration.LedgerClaim{Version: r.spec.Version, DryRun: dryRun})
	sent, err := op.Do(o, "send "+name, r.sender(o), request)
	if err != nil {
		return err
	}
	if sent.Unrehearsed {
		r.Unrehearsed = state.Last.Number
		o.Note(core.EventDone, "sent nothing: the revision that the dry run tried is gone, so the dry run is repeated")
		return op.ErrAgain
	}
	if sent.Claimed {
		r.Written, r.Sent = 2*request.Number-1, sent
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
	claimed := core.Evidence{Proof: core.ProofClaimed, Detail: fmt.Sprintf("created entry %d of %s", request.Number, migration.LedgerOf(r.spec).Path())}
	o.Note(core.EventDone, r.describeSend(name, ready.Instance.ID, sent), append(ready.Evidence, claimed)...)
	return op.ErrAgain
}

func (r *runbook) describeSend(name, instanceID string, sent migration.Dispatch) string {
	switch task := r.spec.Task; {
	case task != nil && sent.TaskARN == "":
		return fmt.Sprintf("may have started %s on %s: ECS's reply was lost", name, task.Cluster)
	case task != nil:
		return fmt.Sprintf("started %s on %s, as %s", name, task.Cluster, migration.TaskName(sent.TaskARN))
	case sent.CommandID == "":
		return fmt.Sprintf("may have sent %s to %s: SSM's reply was lost", name, instanceID)
	}
	return fmt.Sprintf("sent %s to %s, as SSM command %s", name, instanceID, sent.CommandID)
}
