package fleet

import (
	"slices"
	"time"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/decide"
	"github.com/interlock-ops/interlock/internal/model"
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

// launch creates the fleet of member i, or with -1 of a new member. The token is
// in the history before EC2 hears of it, so every repeat is the same launch.
func (p pass) launch(i int) error {
	if err := p.o.Expect(unrecordedStep, decide.Unrecorded(Name(p.spec), p.survey.Others), 0); err != nil {
		return err
	}
	if i < 0 {
		if err := p.mayRelaunch(); err != nil {
			return err
		}
		if opens := p.survey.NextWindow; !opens.IsZero() && p.incumbent(p.survey) >= 0 {
			return p.awaitWindow("replace the fleet", decide.AwaitingWindow("the replacement begins", opens))
		}
	}
	egress, err := p.awaitEgress()
	if err != nil {
		return err
	}
	if i < 0 {
		i = len(p.Record.Members)
		p.Record.Members = append(p.Record.Members, model.Member{
			Token: op.Token(p.o.Context()), Hash: p.Pins.Hash(), Templates: p.Pins.CopiesTemplates(), Trial: p.incumbent(p.survey) >= 0,
		})
	}
	member := &p.Record.Members[i]
	if !member.Tried {
		member.Aim, member.Detour = *p.survey.Newcomer.Aim, p.survey.Newcomer.Detour
		member.Launched = member.Aim.Asked
	}
	member.ID, err = op.Do(p.o, "launch a fleet", fleets.LaunchFleet, p.launchOf(*member))
	member.Tried, member.Missed = member.Tried || op.MayHaveActed(err), time.Time{}
	if err != nil {
		return err
	}
	p.o.Note(model.EventDone, "launched "+member.ID+" with a target of "+member.Launched.String(), egress)
	return op.ErrAgain
}

func (p pass) launchOf(member model.Member) model.Launch {
	return model.Launch{FleetName: Name(p.spec), Record: p.Record, Member: member, Request: Request(p.spec), Pins: *p.Pins, MayAdopt: p.MayAdopt}
}

func (p pass) awaitEgress() (model.Evidence, error) {
	return op.Until(p.o, "wait for egress", model.ProofEgress, p.timeout(), gates.AwaitEgress, Egress(p.spec, p.Pins))
}

// Egress asks whether a fleet's instances would have their way out.
func Egress(spec *config.Fleet, pins *model.Pins) model.EgressQuestion {
	ready := spec.Ready.WithDefaults()
	return model.EgressQuestion{Region: spec.Region, Placements: pins.Placements, Egress: ready.Egress, Endpoints: ready.Endpoints}
}

// mayRelaunch holds back a request that has been rejected, or whose fleets keep dying.
func (p pass) mayRelaunch() error {
	const step = "relaunch"
	if p.rejects(p.Pins.Hash()) {
		return p.o.Expect("replace the fleet", model.Blockedf(model.FleetNotReady, "%s", p.Rejected.Message).WithRemedy(
			"The old fleet is untouched. Apply a mended request, or the old one again. This one is not launched again without a retry."), 0)
	}
	policy := p.spec.Relaunch.WithDefaults()
	p.Losses = slices.DeleteFunc(p.Losses, func(loss Loss) bool {
		return !p.Pins.Match(loss.Hash) || p.o.Now().Sub(loss.At) >= time.Duration(policy.Window)
	})
	n := len(p.Losses)
	if n < 2 {
		return nil
	}
	last := p.Losses[n-1]
	if n > policy.Limit {
		return p.o.Expect(step, model.Blockedf(model.RelaunchLimit, "%d fleets were lost within %s; the last: %s", n, policy.Window, last.How).
			WithRemedy("Find out what ends them: CloudTrail shows who cancels a fleet."), 0)
	}
	// Doubling stops at the window, after which the loss would not count anyway.
	backoff := time.Duration(policy.Backoff)
	for range n - 2 {
		backoff = min(backoff, time.Duration(policy.Window)/2) * 2
	}
	due := last.At.Add(backoff)
	return p.o.Delay(step, model.Pendingf(model.RelaunchBackoff, "%d fleets were lost within %s, so the next is launched at %s; the last: %s",
		n, policy.Window, due.Format(time.RFC3339), last.How), due)
}

func (r *Runbook) reject(o *op.Op, member model.Member, why string) {
	r.Rejected = &Rejection{Hash: member.Hash, Message: "the replacement never got ready: " + why}
	o.Note(model.EventNoticed, r.Rejected.Message)
}

func (r *Runbook) rejects(hash string) bool {
	return r.Rejected != nil && r.Pins.Match(hash) && r.Pins.Match(r.Rejected.Hash)
}
