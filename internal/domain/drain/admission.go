package drain

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/observed"
)

// Cluster is what a worker knows of its Kubernetes cluster, as it bears on one instance.
type Cluster struct {
	// Present is false for a worker that has none, and OptedOut is set if its settings say so.
	Present, OptedOut bool
	// Names are those in the cluster tags of its nodes' instances.
	Names []string
	// Node is the instance's, or nil.
	Node *observed.Node
}

// claims reports whether an instance's tags name this cluster.
func (c Cluster) claims(names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return slices.Contains(c.Names, name) })
}

// disowns reports whether they name only others.
func (c Cluster) disowns(names []string) bool {
	return c.Node == nil && len(c.Names) > 0 && len(names) > 0 && !c.claims(names)
}

// ClusterNames returns the Kubernetes clusters that an instance's tags name.
func ClusterNames(instance observed.Instance) (names []string) {
	for key, value := range instance.Tags {
		if name, named := clusterNameIn(key, value); named {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func clusterNameIn(key, value string) (name string, named bool) {
	if key == "eks:cluster-name" || key == "aws:eks:cluster-name" || key == "eks:eks-cluster-name" {
		return value, true
	}
	return strings.CutPrefix(key, "kubernetes.io/cluster/")
}

// ManagedBy returns the tag, if any, that makes an instance ours to drain on a notice.
func ManagedBy(instance observed.Instance, managedTags []string) string {
	for _, tag := range managedTags {
		key, want, hasValue := strings.Cut(tag, "=")
		value, tagged := instance.Tags[key]
		if tagged && (hasValue && value == want || !hasValue && !strings.EqualFold(value, "false")) {
			return tag
		}
	}
	return ""
}

// Ours judges whether notices about an instance are ours to act on. Blocked
// means that they are not. What could not be read leaves it Pending.
func Ours(seen Observed, cluster Cluster, settings config.Settings) Result {
	instance := *seen.Instance
	tag, names := ManagedBy(instance, settings.Interruptions.ManagedTags), ClusterNames(instance)
	switch {
	case seen.Fleet != nil && seen.Fleet.Tags[observed.TagOwner] == settings.Owner:
		return proven(core.ProofOwned, "it is in our fleet %s", seen.Fleet.ID)
	case tag != "" && !cluster.disowns(names):
		return proven(core.ProofOwned, "it is tagged %s", tag)
	case seen.MayBeInFleet() && seen.Fleet == nil:
		return Result{Verdict: core.Pendingf(core.FleetUnconfirmed, "EC2 does not show whose fleet %s is, which %s belongs to", instance.FleetID, instance.ID)}
	case tag != "":
		return Result{Verdict: core.Blockedf(core.NotOwned, "it belongs to the cluster %s, and ours is %s", core.Some(names), core.Some(cluster.Names))}
	}
	return Result{Verdict: core.Blockedf(core.NotOwned, "it is in none of our fleets, and has no managed tag")}
}

// NeedsOwner reports whether a cause counts only for an instance that is ours.
func (c Cause) NeedsOwner() bool { return !c.Admitted && !c.Ordered() && c.Kind != CauseLeftover }

// AdmitCauses decides on the causes that are new to a drain.
func AdmitCauses(in Instance, seen Observed, cluster Cluster, settings config.Settings, now time.Time) Result {
	if seen.Instance == nil && !seen.Unknown && !in.State.Gone() {
		return admitUnlisted(in, seen, now)
	}
	ours := Result{Verdict: core.Blockedf(core.NotOwned, "EC2 does not know it")}
	if seen.Instance != nil {
		ours = Ours(seen, cluster, settings)
	}

	result := Passed()
	for _, c := range in.Causes {
		update := Update{Cause: c.ID(), Admit: true}
		switch {
		case c.Admitted:
			continue
		case !c.NeedsOwner():
		case ours.Verdict.State == core.Blocked:
			update = Update{Cause: c.ID(), Close: ours.Verdict.Message}
		case !ours.Passed():
			result.Verdict = ours.Verdict
			continue
		default:
			update, result.Evidence = admitNotice(c, *seen.Instance, settings), ours.Evidence
		}
		result.Updates = append(result.Updates, update)
	}

	admitted := slices.ContainsFunc(result.Updates, func(update Update) bool { return update.Admit })
	if admitted && seen.Instance != nil {
		result.Placement = new(PlacementOf(in, seen, cluster, now))
		result.Served.Node = cluster.Node != nil
	}
	return result
}

// admitUnlisted ignores old notices about an instance that EC2 has forgotten. A fresh one waits for it to show.
func admitUnlisted(in Instance, seen Observed, now time.Time) Result {
	result := Departed(in.ID, seen)
	// The drain's record of an earlier answer shows that this is no single empty reply.
	if !seen.Unlisted || in.UnlistedSince.IsZero() {
		return result
	}
	for _, c := range in.Causes {
		if c.NeedsOwner() && now.Sub(c.At) >= agedOut {
			result.Updates = append(result.Updates, Update{Cause: c.ID(), Close: "the notice is old, and EC2 no longer lists the instance"})
		}
	}
	return result
}

func admitNotice(c Cause, instance observed.Instance, settings config.Settings) Update {
	update := Update{Cause: c.ID()}
	switch {
	case c.Kind != CauseLaunchHook && instance.Launched.Truncate(time.Second).After(c.At):
		update.Close = "the notice is older than the instance's launch"
	case c.Kind == CauseMaintenance && !TakesInstanceDown(c.Detail):
		update.Admit, update.Close = true, OnlyInforms
	case c.Kind == CauseRebalance:
		return admitRebalance(c, instance, settings)
	default:
		update.Admit = true
	}
	return update
}

func admitRebalance(c Cause, instance observed.Instance, settings config.Settings) Update {
	policy := cmp.Or(instance.Tags[observed.TagRebalance], string(settings.Interruptions.Rebalance))
	switch config.Rebalance(strings.ToLower(strings.TrimSpace(policy))) {
	case config.RebalanceDrain:
		return Update{Cause: c.ID(), Admit: true}
	case config.RebalanceCordon:
		return Update{Cause: c.ID(), Admit: true, CordonOnly: true}
	case config.RebalanceIgnore:
		return Update{Cause: c.ID(), Close: "its rebalance policy is ignore"}
	}
	return Update{Cause: c.ID(), Close: "its tag " + observed.TagRebalance + " is not ignore, cordon or drain"}
}

// OnlyInforms is the Why of a scheduled change that is no deadline.
const OnlyInforms = "that kind of change does not take an instance down"

func (c Cause) onlyInforms() bool { return c.Why == OnlyInforms }

// TakesInstanceDown judges the event type code of a change that AWS Health has scheduled.
func TakesInstanceDown(code string) bool {
	words := []string{"RETIREMENT", "REBOOT", "STOP", "TERMINAT", "POWER", "NETWORK_MAINTENANCE", "EC2_MAINTENANCE"}
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(code, word) })
}
