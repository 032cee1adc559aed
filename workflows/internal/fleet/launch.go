package fleet

import (
	"slices"
	"time"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/fleet"
	"github.com/interlock-ops/interlock/internal/domain/ready"
	"github.com/interlock-ops/interlock/workflows/internal/gates"
	"github.com/interlock-ops/interlock/workflows/internal/op"
)

// slowEC2 is the least time allowed for EC2 to carry out what it has accepted.
const slowEC2 = 10 * time.Minute

// Loss is a fleet that failed, vanished or was cancelled by somebody else.
type Loss struct {
	Hash string    `json:"hash"`
	At   time.Time `json:"at"`
	How  string    `json:"how"`
}

// Rejection is a request whose fleet never got ready.
type Rejection struct {
	Hash    string `json:"hash"`
	Message string `json:"message"`
}

// launch creates the wanted fleet. The token is in the history before EC2 hears of it, so every repeat is the same launch.
func (r reconciler) launch() error {
	if err := r.o.Expect(unrecordedStep, fleet.Unrecorded(nameOf(r.spec), r.state.Others), 0); err != nil {
		return err
	}
	if r.wanted == nil {
		if err := r.mayAddFleet(); err != nil {
			return err
		}
	}
	egress, err := r.awaitEgress()
	if err != nil {
		return err
	}

	m := r.memberToLaunch()
	if !m.LaunchSent {
		m.Desired = *r.state.NewFleet.Desired
		m.Excluded = r.state.NewFleet.Excluded
		m.Launched = m.Desired.Asked
	}
	m.ID, err = op.Do(r.o, "launch a fleet", fleet.LaunchFleet, r.launchOf(*m))
	m.Missed = time.Time{}
	if op.MayHaveActed(err) {
		m.LaunchSent = true
	}
	if err != nil {
		return err
	}
	r.o.Note(core.EventDone, "launched "+m.ID+" with a target of "+m.Launched.String(), append(r.checksEvidence(), egress)...)
	r.noteReplacement(m.ID)
	return op.ErrAgain
}

// mayAddFleet holds a new fleet back if its request has failed before. One that would
// replace another also waits for the end of a pause, for a maintenance window, and for the checks.
func (r reconciler) mayAddFleet() error {
	if err := r.mayRelaunch(); err != nil {
		return err
	}
	if r.fallback() == nil {
		return nil
	}
	if hold := r.state.Hold; hold != nil {
		return r.o.Expect("replace the fleet", *hold, 0)
	}
	if opens := r.state.NextWindow; !opens.IsZero() {
		return r.awaitWindow("replace the fleet", fleet.AwaitingWindow("the replacement begins", opens))
	}
	return r.expectChecks()
}

// memberToLaunch returns the wanted member, which it puts on the record if there is none.
func (r reconciler) memberToLaunch() *fleet.Member {
	if r.wanted != nil {
		return r.wanted.Member
	}
	added := fleet.Member{Token: op.Token(r.o.Context()), Hash: r.Resolved.Hash(), Templates: r.Resolved.CopiesTemplates()}
	if r.fallback() != nil {
		added.MakeCandidate()
	}
	r.Record.Members = append(r.Record.Members, added)
	return &r.Record.Members[len(r.Record.Members)-1]
}

func (r reconciler) launchOf(member fleet.Member) fleet.LaunchRequest {
	return fleet.LaunchRequest{FleetName: nameOf(r.spec), Record: r.Record, Member: member, Request: requestOf(r.spec), Resolved: *r.Resolved, MayAdopt: r.MayAdopt}
}

func (r reconciler) awaitEgress() (core.Evidence, error) {
	return gates.AwaitEgress(r.o, r.timeout(), egressOf(r.spec, r.Resolved))
}

// egressOf asks whether a fleet's instances would have egress.
func egressOf(spec *config.Fleet, resolved *fleet.ResolvedVersions) ready.EgressRequest {
	want := spec.Ready.WithDefaults()
	return ready.EgressRequest{Region: spec.Region, Placements: resolved.Placements, Egress: want.Egress, Endpoints: want.Endpoints}
}

// mayRelaunch holds back a request that has been rejected, or whose fleets keep dying.
func (r reconciler) mayRelaunch() error {
	const step = "relaunch"
	if r.rejects(r.Resolved.Hash()) {
		return r.o.Expect("replace the fleet", core.Blockedf(core.FleetNotReady, "%s", r.Rejected.Message).WithRemedy(
			"The old fleet is untouched. Apply a fixed request, or the old one again. If the new fleet is meant to serve elsewhere, set `ready.serving: false`. "+
				"This request is not launched again without a retry."), 0)
	}
	policy := r.spec.Relaunch.WithDefaults()
	r.Losses = slices.DeleteFunc(r.Losses, func(loss Loss) bool {
		return !r.Resolved.Match(loss.Hash) || r.o.Now().Sub(loss.At) >= time.Duration(policy.Window)
	})
	n := len(r.Losses)
	if n < 2 {
		return nil
	}
	last := r.Losses[n-1]
	if n > policy.Limit {
		return r.o.Expect(step, core.Blockedf(core.RelaunchLimit, "%d fleets were lost within %s; the last: %s", n, policy.Window, last.How).
			WithRemedy("Find out what ends them: CloudTrail shows who cancels a fleet."), 0)
	}
	// Doubling stops at the window, after which the loss would not count anyway.
	backoff := time.Duration(policy.Backoff)
	for range n - 2 {
		backoff = min(backoff, time.Duration(policy.Window)/2) * 2
	}
	due := last.At.Add(backoff)
	return r.o.Delay(step, core.Pendingf(core.RelaunchBackoff, "%d fleets were lost within %s, so the next is launched at %s; the last: %s",
		n, policy.Window, due.Format(time.RFC3339), last.How), due)
}

func (r *runbook) reject(o *op.Op, m *member, why string) {
	r.Rejected = &Rejection{Hash: m.Hash, Message: "the replacement never got ready: " + why}
	o.Note(core.EventNoticed, r.Rejected.Message)
}

func (r *runbook) rejects(hash string) bool {
	return r.Rejected != nil && r.Resolved.Match(hash) && r.Resolved.Match(r.Rejected.Hash)
}
