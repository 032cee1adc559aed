package decide

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/interlock-ops/interlock/config"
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

// Life is what the read shows. Absence from a list shows nothing.
func (h Host) Life() model.Life {
	switch {
	case h.Unknown:
		return model.Life{State: model.StateUnknown}
	case h.Instance == nil:
		return model.Life{}
	}
	return model.Life{State: h.Instance.State, Launched: h.Instance.Launched}
}

// MayBeInFleet is false of Auto Scaling's instances, which it launches through fleets of its own.
func (h Host) MayBeInFleet() bool {
	return h.Instance != nil && h.Instance.FleetID != "" && h.Instance.Tags[model.TagGroup] == ""
}

// Sighted adds to a result what a read shows of the instance, if that is news.
func Sighted(result model.StageResult, s model.Subject, host Host) model.StageResult {
	if life := host.Life(); life.After(s.Life) {
		result.Life = life
		if life.Launched.IsZero() {
			result.Life.Launched = s.Life.Launched
		}
	}
	return result
}

func met(evidence ...model.Evidence) model.StageResult {
	return model.StageResult{Verdict: model.Metf(""), Evidence: evidence}
}

func proof(of model.Proof, detail string) model.StageResult {
	return met(model.Evidence{Proof: of, Detail: detail})
}

// setback is the result for a drain that has to repeat some stages.
func setback(verdict model.Verdict, stages ...model.Stage) model.StageResult {
	verdict.State = model.Moot
	return model.StageResult{Verdict: verdict, Undo: stages}
}

// Departed judges whether an instance is gone.
func Departed(instanceID string, host Host) model.StageResult {
	const remedy = "See whether the instance still exists."
	switch {
	case host.Life().Gone():
		return proof(model.ProofGone, instanceID+" is "+host.Life().State)
	case host.Instance == nil:
		return model.StageResult{Verdict: model.Pendingf(model.InstanceNotListed, "EC2 does not list %s", instanceID).WithRemedy(remedy, model.ProofGone)}
	}
	return model.StageResult{Verdict: model.Pendingf(model.InstanceTerminating, "%s is still %s", instanceID, host.Instance.State).WithRemedy(remedy, model.ProofGone)}
}

// managedBy returns the tag, if any, that makes an instance ours to drain on a notice.
func managedBy(instance model.Instance, managedTags []string) string {
	for _, tag := range managedTags {
		key, want, valued := strings.Cut(tag, "=")
		if value, tagged := instance.Tags[key]; tagged && (valued && value == want || !valued && !strings.EqualFold(value, "false")) {
			return tag
		}
	}
	return ""
}

// Ours judges whether notices about an instance are ours to act on. Blocked
// means that they are not. What could not be read leaves it Pending.
func Ours(host Host, settings config.Settings) (model.Evidence, model.Verdict) {
	instance := *host.Instance
	tag := managedBy(instance, settings.Interruptions.ManagedTags)
	switch {
	case host.Fleet != nil && host.Fleet.Tags[model.TagOwner] == settings.Owner:
		return model.Evidence{Proof: model.ProofOwned, Detail: "it is in our fleet " + host.Fleet.ID}, model.Metf("")
	case tag != "":
		return model.Evidence{Proof: model.ProofOwned, Detail: "it is tagged " + tag}, model.Metf("")
	case host.MayBeInFleet() && host.Fleet == nil:
		return model.Evidence{}, model.Pendingf(model.FleetUnconfirmed, "EC2 does not show whose fleet %s is, which %s belongs to", instance.FleetID, instance.ID)
	}
	return model.Evidence{}, model.Blockedf(model.NotOwned, "it is in none of our fleets, and has no managed tag")
}

// Admit rules on the causes that are new to a drain. Its result names no pool.
func Admit(s model.Subject, host Host, settings config.Settings) model.StageResult {
	if host.Instance == nil && !host.Unknown && !s.Life.Gone() {
		return Departed(s.InstanceID, host)
	}
	result, ours := met(), model.Blockedf(model.NotOwned, "EC2 does not know it")
	var owned model.Evidence
	if host.Instance != nil {
		owned, ours = Ours(host, settings)
		result.Place = new(placeOf(*host.Instance))
	}
	for _, c := range s.Causes.Where(func(c model.Cause) bool { return !c.Admitted }) {
		ruling := model.Ruling{Cause: c.ID()}
		switch {
		case c.Ordered(), c.Kind == model.CauseLeftover:
			ruling.Admit = true
		case ours.State == model.Blocked:
			ruling.Close = ours.Message
		case ours.State != model.Met:
			result.Verdict = ours
			continue
		default:
			ruling, result.Evidence = ruleOnNotice(c, *host.Instance, settings), []model.Evidence{owned}
		}
		result.Rulings = append(result.Rulings, ruling)
	}
	return result
}

func ruleOnNotice(c model.Cause, instance model.Instance, settings config.Settings) model.Ruling {
	ruling := model.Ruling{Cause: c.ID(), Admit: true}
	policy := config.Rebalance(strings.ToLower(strings.TrimSpace(cmp.Or(instance.Tags[model.TagRebalance], string(settings.Interruptions.Rebalance)))))
	switch {
	case c.Kind != model.CauseLaunchHook && instance.Launched.Truncate(time.Second).After(c.At):
		ruling = model.Ruling{Cause: c.ID(), Close: "the notice is older than the instance's launch"}
	case c.Kind != model.CauseRebalance, policy == config.RebalanceDrain:
	case policy == config.RebalanceCordon:
		ruling.CordonOnly = true
	case policy == config.RebalanceIgnore:
		ruling = model.Ruling{Cause: c.ID(), Close: "its rebalance policy is ignore"}
	default:
		ruling = model.Ruling{Cause: c.ID(), Close: "its tag " + model.TagRebalance + " is not ignore, cordon or drain"}
	}
	return ruling
}

func placeOf(instance model.Instance) model.Place {
	place := model.Place{Type: instance.Type, Zone: instance.Zone, VPCID: instance.VPCID, Windows: instance.Windows}
	for key := range instance.Tags {
		switch {
		case strings.HasPrefix(key, "kubernetes.io/cluster/"), slices.Contains([]string{"eks:cluster-name", "aws:eks:cluster-name", "karpenter.sh/nodepool"}, key):
			place.NodeTag = max(place.NodeTag, key)
		case key == "AmazonECSManaged":
			place.ECSTag = key
		}
	}
	return place
}

// Absent returns the stages that have nothing to look at, given a worker's sources of work.
func Absent(place model.Place, hasKubernetes bool, settings config.Settings) (stages []model.Stage) {
	node, tasks, targets, _ := Lanes()
	if !hasKubernetes {
		if stages = append(stages, model.StageGuard); place.NodeTag == "" {
			stages = append(stages, node.Stages...)
		}
	}
	if len(settings.ECS.Clusters) == 0 && place.ECSTag == "" {
		stages = append(stages, tasks.Stages...)
	}
	if slices.Contains(settings.LoadBalancers.TargetGroups, config.None) {
		stages = append(stages, targets.Stages...)
		if len(settings.ECS.Clusters) == 0 {
			stages = append(stages, model.StageJoin)
		}
	}
	return stages
}

// Permitted proves that an instance may be disrupted by choice: it is not
// protected, and if a fleet wants it gone, that fleet is ours, has it and does not
// need it. Every stage that touches the instance asks again. The node may be nil.
func Permitted(s model.Subject, host Host, node *model.Node, owner string) model.StageResult {
	if host.Life().Gone() {
		return setback(model.Mootf("%s has gone", s.InstanceID))
	}
	if host.Instance == nil {
		return Departed(s.InstanceID, host)
	}
	result := met()
	if cause, ordered := s.Causes.Latest(model.CauseFleet); ordered {
		owned, verdict := Owned(*cause.Fleet, host.Fleet, owner)
		if verdict.State != model.Met {
			return model.StageResult{Verdict: verdict}
		}
		if host.Instance.FleetID != cause.Fleet.ID {
			return model.StageResult{Verdict: model.Pendingf(model.NotOwned, "EC2 does not show %s as an instance of %s", s.InstanceID, cause.Fleet.ID)}
		}
		// The fleet's own recall may come too late. If it still wants the instance gone, it orders that again.
		if cause.Spare > 0 && !s.Begun() && needs(*host.Fleet, *host.Instance, cause.Spare) {
			return model.StageResult{
				Verdict: model.Pendingf(model.Draining, "%s can no longer do without %s", cause.Fleet.ID, s.InstanceID),
				Rulings: []model.Ruling{{Cause: cause.ID(), Close: "its fleet needs it again"}},
			}
		}
		result = met(owned)
	}
	unprotected := model.Evidence{Proof: model.ProofUnprotected, Detail: "no " + model.TagProtect + " tag"}
	switch waiver, waived := s.Waiver(model.ProofUnprotected); {
	case waived:
		unprotected = waiver.Evidence()
	case host.Instance.Protected():
		return model.StageResult{Verdict: model.Blockedf(model.InstanceProtected, "%s has to go for %s, but is tagged %s", s.InstanceID, s.Causes, model.TagProtect).
			WithRemedy("Remove the tag when the instance may go.", model.ProofUnprotected)}
	case node != nil && node.DoNotDisrupt:
		return model.StageResult{Verdict: model.Blockedf(model.InstanceProtected, "%s has to go for %s, but its node %s is annotated do-not-disrupt", s.InstanceID, s.Causes, node.Name).
			WithRemedy("Remove the annotation when the node may go.", model.ProofUnprotected)}
	}
	result.Evidence = append(result.Evidence, unprotected)
	return result
}

// WithinBudget proves that a pool has granted an instance's drain.
func WithinBudget(s model.Subject, budget model.Budget) model.StageResult {
	if waiver, waived := s.Waiver(model.ProofWithinBudget); waived {
		return met(waiver.Evidence())
	}
	if slices.Contains(budget.Holders, s.InstanceID) {
		return proof(model.ProofWithinBudget, strconv.Itoa(len(budget.Holders))+" of "+strconv.Itoa(budget.Limit)+" places taken")
	}
	verdict := model.Pendingf(model.BudgetFull, "%s waits its turn in %s", s.InstanceID, s.Place.Pool)
	if budget.Limit > 0 {
		verdict.Message += ", which may lose " + strconv.Itoa(budget.Limit) + " at a time"
	}
	if len(budget.Holders) > 0 {
		verdict.Message += ", and " + model.Some(budget.Holders) + " went first"
	}
	return model.StageResult{Verdict: verdict.WithRemedy("See what holds those up, or set a greater `drain.budget`.", model.ProofWithinBudget)}
}

// StillWithinBudget is WithinBudget for a drain that was granted a place earlier.
func StillWithinBudget(s model.Subject, budget model.Budget) model.StageResult {
	if result := WithinBudget(s, budget); result.Passed() {
		return result
	}
	return setback(model.Mootf("%s has lost its place in the budget", s.InstanceID), model.StageBudget)
}

// RunsNothing judges an instance by its state. It reports false if that settles nothing.
func RunsNothing(s model.Subject, host Host) (model.StageResult, bool) {
	switch life := host.Life(); {
	case life.State == "stopped":
		return proof(model.ProofDrained, s.InstanceID+" is stopped"), true
	case life.Down(), host.Instance == nil:
		return Departed(s.InstanceID, host), true
	}
	return model.StageResult{}, false
}

// AllOf returns the first result that has not passed, or else the evidence of them all.
func AllOf(results ...model.StageResult) model.StageResult {
	all := met()
	for _, result := range results {
		if !result.Passed() {
			return result
		}
		all.Evidence = append(all.Evidence, result.Evidence...)
	}
	return all
}
