package decide

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/interlock-ops/interlock/internal/model"
)

// Host is what was read about an instance that is being drained.
type Host struct {
	// Instance and Fleet are nil if EC2 does not list them.
	Instance *model.Instance
	Fleet    *model.Fleet
	// Unknown is set if EC2 answered that there is no such instance.
	Unknown bool
}

// Departed judges whether an instance is gone. Its absence from a list does not show that.
func Departed(instanceID string, host Host) model.StageResult {
	gone := func(how string) model.StageResult {
		return model.StageResult{Verdict: model.Metf(""), Gone: true, Evidence: []model.Evidence{{Proof: model.ProofGone, Detail: instanceID + how}}}
	}
	switch {
	case host.Unknown:
		return gone(" is unknown to EC2")
	case host.Instance == nil:
		return model.StageResult{Verdict: model.Pendingf(model.InstanceNotListed, "EC2 does not list %s", instanceID).
			WithRemedy("See whether the instance still exists.", model.ProofGone)}
	case host.Instance.Gone():
		return gone(" is " + host.Instance.State)
	}
	return model.StageResult{Verdict: model.Pendingf(model.InstanceTerminating, "%s is still %s", instanceID, host.Instance.State).
		WithRemedy("See whether the instance still exists.", model.ProofGone)}
}

// Admissible proves that an instance may be disrupted: it belongs to an owned
// fleet and is not protected. Every stage that touches the instance asks again.
func Admissible(cause model.DrainCause, drain model.Drain, host Host, owner string) model.StageResult {
	if host.Instance == nil || host.Instance.Gone() {
		return Departed(drain.InstanceID, host)
	}
	owned, verdict := Owned(cause.Fleet, host.Fleet, owner)
	if verdict.State != model.Met {
		return model.StageResult{Verdict: verdict}
	}
	if host.Instance.FleetID != cause.Fleet.ID {
		return model.StageResult{Verdict: model.Pendingf(model.NotOwned, "EC2 does not show %s as an instance of %s", drain.InstanceID, cause.Fleet.ID)}
	}
	unprotected := model.Evidence{Proof: model.ProofUnprotected, Detail: "no " + model.TagProtect + " tag"}
	if host.Instance.Protected() {
		waiver, waived := drain.Waiver(model.ProofUnprotected)
		if !waived {
			return model.StageResult{Verdict: model.Blockedf(model.InstanceProtected, "%s has to leave %s, but is tagged %s", drain.InstanceID, cause.Fleet.ID, model.TagProtect).
				WithRemedy("Remove the tag when the instance may go.", model.ProofUnprotected)}
		}
		unprotected = waiver.Evidence()
	}
	return model.StageResult{Verdict: model.Metf(""), Evidence: []model.Evidence{owned, unprotected}}
}

// NeedsNoCommands returns the evidence, if any, that an instance counts as
// drained without a command's success.
func NeedsNoCommands(cause model.DrainCause, drain model.Drain, instance model.Instance) (model.Evidence, bool) {
	if waiver, waived := drain.Waiver(model.ProofDrained); waived {
		return waiver.Evidence(), true
	}
	switch {
	case len(cause.Commands) == 0:
		return model.Evidence{Proof: model.ProofDrained, Detail: "the spec has no drain.commands"}, true
	case instance.State == "stopped":
		return model.Evidence{Proof: model.ProofDrained, Detail: instance.ID + " is stopped"}, true
	}
	return model.Evidence{}, false
}

// Drained proves that an instance's commands succeeded. The invocation is nil
// if SSM does not know it.
func Drained(cause model.DrainCause, drain model.Drain, instance model.Instance, invocation *model.Invocation) model.StageResult {
	evidence, drained := NeedsNoCommands(cause, drain, instance)
	if !drained {
		if drain.CommandID == "" {
			return model.StageResult{Verdict: model.Mootf("no command has run on %s", instance.ID)}
		}
		if verdict := commandVerdict(drain, invocation); verdict.State != model.Met {
			return model.StageResult{Verdict: verdict.WithRemedy("Look at the instance, or apply a spec with other `drain.commands`.", model.ProofDrained)}
		}
		evidence = model.Evidence{Proof: model.ProofDrained, Detail: "SSM command " + drain.CommandID + " exited 0"}
	}
	return model.StageResult{Verdict: model.Metf(""), Evidence: []model.Evidence{evidence}}
}

func commandVerdict(drain model.Drain, invocation *model.Invocation) model.Verdict {
	switch {
	case invocation != nil && invocation.Status == "Success" && invocation.ExitCode == 0:
		return model.Metf("")
	case invocation == nil || !slices.Contains([]string{"Success", "Failed", "TimedOut", "Cancelled"}, invocation.Status):
		return model.Pendingf(model.CommandRunning, "drain.commands have not finished on %s (SSM command %s)", drain.InstanceID, drain.CommandID)
	}
	how := "ended as " + cmp.Or(invocation.Details, invocation.Status)
	if invocation.ExitCode > 0 && invocation.Status != "TimedOut" {
		how = fmt.Sprintf("exited %d", invocation.ExitCode)
	}
	verdict := model.Blockedf(model.CommandFailed, "drain.commands %s on %s (SSM command %s)", how, drain.InstanceID, drain.CommandID)
	if output := tail(invocation.Stdout + " " + invocation.Stderr); output != "" {
		verdict.Message += ": " + output
	}
	return verdict
}

// tail returns the end of a command's output, where the cause usually is.
func tail(output string) string {
	const most = 300
	line := model.OneLine(output)
	if len(line) <= most {
		return line
	}
	return "…" + strings.ToValidUTF8(line[len(line)-most:], "")
}

// WithinBudget proves that a pool has granted an instance's drain.
func WithinBudget(cause model.DrainCause, drain model.Drain, budget model.Budget) model.StageResult {
	evidence := model.Evidence{Proof: model.ProofWithinBudget, Detail: fmt.Sprintf("%d of %d places taken", len(budget.Holders), budget.Limit)}
	waiver, waived := drain.Waiver(model.ProofWithinBudget)
	if waived {
		evidence = waiver.Evidence()
	}
	if waived || slices.Contains(budget.Holders, drain.InstanceID) {
		return model.StageResult{Verdict: model.Metf(""), Evidence: []model.Evidence{evidence}}
	}
	verdict := model.Pendingf(model.BudgetFull, "%s waits its turn: %s may lose %d at a time", drain.InstanceID, cause.Fleet.ID, cause.Budget)
	if len(budget.Holders) > 0 {
		verdict.Message += ", and " + model.Some(budget.Holders) + " went first"
	}
	return model.StageResult{Verdict: verdict.WithRemedy("See what holds those up, or apply a greater `drain.budget`.", model.ProofWithinBudget)}
}
