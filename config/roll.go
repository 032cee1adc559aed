package config

import (
	"cmp"
	"encoding/json"
	"regexp"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/interlock-ops/interlock/config/internal/decode"
)

// KindRoll is the kind of a [Roll].
const KindRoll = "Roll"

// Which says which of the selected instances a roll takes.
type Which string

// The instances that a roll can take.
const (
	WhichOutdated Which = "outdated" // those that differ from what their group would launch now
	WhichAll      Which = "all"
)

// RollAction is what a roll does to each instance.
type RollAction string

// The actions. All but the first keep the instance.
const (
	ActionReplace  RollAction = "replace"
	ActionReboot   RollAction = "reboot" // after the commands, if there are any
	ActionCommands RollAction = "commands"
)

// RollOrder is the order in which a roll takes instances.
type RollOrder string

// The orders.
const (
	OrderZone   RollOrder = "zone" // one Availability Zone after another
	OrderOldest RollOrder = "oldest"
)

// Roll replaces or patches a set of instances, a batch at a time.
type Roll struct {
	Name   string `json:"name"`
	Region string `json:"region"`

	// AutoScalingGroups selects the instances of these groups.
	AutoScalingGroups []string `json:"autoScalingGroups,omitempty"`
	// NodeSelector selects the instances of the nodes that match a label selector.
	NodeSelector string `json:"nodeSelector,omitempty"`
	// ECSCluster selects the container instances of a cluster.
	ECSCluster string `json:"ecsCluster,omitempty"`
	// Which is outdated by default for a replacement, and otherwise all.
	Which Which `json:"which,omitempty"`
	// OlderThan also takes the instances that were launched longer ago than this.
	OlderThan Duration `json:"olderThan,omitempty"`

	// Action is replace by default, or commands if there are any.
	Action RollAction `json:"action,omitempty"`
	// Commands run once on each drained instance, through SSM.
	Commands []string `json:"commands,omitempty"`
	// CommandTimeout bounds the commands on one instance. The default is 1h.
	CommandTimeout Duration `json:"commandTimeout,omitempty"`

	// MaxSurge is how many replacements are launched ahead in a group. The default is 1.
	MaxSurge Amount `json:"maxSurge,omitempty"`
	// MaxUnavailable is how many instances may be out with no replacement. The default is 0, or 1 in place.
	MaxUnavailable Amount `json:"maxUnavailable,omitempty"`
	// Order is zone by default.
	Order  RollOrder `json:"order,omitempty"`
	Canary Canary    `json:"canary,omitzero"`

	// Checks must pass before each batch, once its replacements serve, and after it.
	Checks []Check `json:"checks,omitempty"`
	// Ready has the gates for each new or returning instance.
	Ready Gates `json:"ready,omitzero"`
	// Drain overrides the commands and the timeout of the instances' pool, and adds to what may be evicted.
	Drain DrainPolicy `json:"drain,omitzero"`

	// Windows, if there are any, are when a batch may begin.
	Windows []Window `json:"windows,omitempty"`
	// TimeZone is that of the windows, such as Europe/Berlin. The default is UTC.
	TimeZone string `json:"timeZone,omitempty"`
	// Watch keeps the operation open, and rolls whenever something is outdated.
	Watch bool `json:"watch,omitempty"`
	// CleanUp rolls nothing. It undoes what an earlier roll of this name has left behind.
	CleanUp bool `json:"cleanUp,omitempty"`
}

// Canary is the first part of a roll, which has to prove itself before the rest.
type Canary struct {
	// Instances is 1 by default. With 0 there is no canary.
	Instances *int `json:"instances,omitempty"`
	// Bake is how long the canary must serve with every check passing. The default is 10m.
	Bake Duration `json:"bake,omitempty"`
	// Approve has the roll wait for `interlock approve` after the bake.
	Approve bool `json:"approve,omitempty"`
}

// Kind returns [KindRoll].
func (*Roll) Kind() string { return KindRoll }

// ID returns roll/REGION/NAME.
func (r *Roll) ID() string { return "roll/" + r.Region + "/" + r.Name }

// LongRunning reports whether it watches or cleans up. No pipeline is waiting for either.
func (r *Roll) LongRunning() bool { return r.Watch || r.CleanUp }

// MarshalJSON encodes the spec with its kind.
func (r Roll) MarshalJSON() ([]byte, error) {
	type fields Roll
	return json.Marshal(struct {
		Kind string `json:"kind"`
		fields
	}{KindRoll, fields(r)})
}

// InPlace reports whether the roll keeps its instances.
func (r *Roll) InPlace() bool { return r.action() != ActionReplace }

func (r *Roll) action() RollAction {
	if len(r.Commands) > 0 {
		return cmp.Or(r.Action, ActionCommands)
	}
	return cmp.Or(r.Action, ActionReplace)
}

// WithDefaults returns a copy with every unset field at its default.
func (r Roll) WithDefaults() Roll {
	r.Action = r.action()
	if r.InPlace() {
		r.Which = cmp.Or(r.Which, WhichAll)
		r.MaxUnavailable = cmp.Or(r.MaxUnavailable, "1")
	} else {
		r.Which = cmp.Or(r.Which, WhichOutdated)
		r.MaxSurge = cmp.Or(r.MaxSurge, "1")
	}
	r.Order = cmp.Or(r.Order, OrderZone)
	r.CommandTimeout = cmp.Or(r.CommandTimeout, Duration(time.Hour))
	r.Canary.Instances = cmp.Or(r.Canary.Instances, new(1))
	r.Canary.Bake = cmp.Or(r.Canary.Bake, Duration(10*time.Minute))
	// The old instances already run in the same subnets, and to serve is the stronger proof.
	r.Ready.Egress = cmp.Or(r.Ready.Egress, EgressNone)
	r.Ready = r.Ready.WithDefaults()
	return r
}

// Pace returns the limits and the windows, which work as a fleet's do.
func (r *Roll) Pace() Replace {
	return Replace{MaxSurge: r.MaxSurge, MaxUnavailable: r.MaxUnavailable, Windows: r.Windows, TimeZone: r.TimeZone}
}

const (
	// mostGroups is how many names one DescribeAutoScalingGroups takes.
	mostGroups = 50
	// leastAge keeps a roll that watches from replacing its own replacements without end.
	leastAge = Duration(time.Hour)
)

var groupPattern = regexp.MustCompile(`^[!-9;-~]([ -9;-~]{0,253}[!-9;-~])?$`)

func (r *Roll) read(doc *specDocument) {
	doc.decode(r, "checks")
	checkName(doc.Get("name"))
	r.Region = doc.region()
	if r.CleanUp {
		forbid(doc.Value, "does not apply with cleanUp, which rolls nothing",
			"autoScalingGroups", "nodeSelector", "ecsCluster", "which", "olderThan", "action", "commands", "commandTimeout",
			"maxSurge", "maxUnavailable", "order", "canary", "checks", "ready", "windows", "timeZone", "watch")
	} else {
		r.checkSelection(doc.Value)
		r.checkAction(doc.Value)
		r.checkPace(doc.Value)
	}
	r.Checks = readChecks(doc.Get("checks"))
	r.Ready.check(doc.Get("ready"))
	forbid(doc.Get("ready"), "does not apply to a roll, whose instances each have their own volumes", "volumeIds")
	r.Drain.checkOverride(doc.Get("drain"))
}

func (r *Roll) checkSelection(v decode.Value) {
	var given []string
	for _, key := range []string{"autoScalingGroups", "nodeSelector", "ecsCluster"} {
		if v.Get(key).Present() {
			given = append(given, key)
		}
	}
	if len(given) == 0 {
		v.Faultf("selects no instances: give autoScalingGroups, nodeSelector or ecsCluster")
		return
	}
	forbid(v, "does not apply with "+given[0]+"; give only one of them", given[1:]...)

	groups := v.Get("autoScalingGroups")
	if n := len(r.AutoScalingGroups); groups.Present() && (n == 0 || n > mostGroups) {
		groups.Faultf("must list from 1 to %d groups, not %d", mostGroups, n)
	}
	checkSet(groups, groupPattern, "the name of an Auto Scaling group")
	checkText(v.Get("ecsCluster"), validateCluster)

	selector := v.Get("nodeSelector")
	if _, err := labels.Parse(r.NodeSelector); err != nil {
		selector.Faultf("%.80q is not a label selector such as pool=general", r.NodeSelector)
	} else if selector.Present() && strings.TrimSpace(r.NodeSelector) == "" {
		selector.Faultf("is blank, which would select every node; to do that, write kubernetes.io/hostname")
	}
}

func (r *Roll) checkAction(v decode.Value) {
	v.Get("action").OneOf(string(ActionReplace), string(ActionReboot), string(ActionCommands))
	v.Get("which").OneOf(string(WhichOutdated), string(WhichAll))
	checkCommands(v.Get("commands"))
	checkCommandTimeout(v.Get("commandTimeout"), r.CommandTimeout)
	if len(r.Commands) == 0 {
		forbid(v, "applies only with commands", "commandTimeout")
	}
	switch {
	case r.Action == ActionReplace && len(r.Commands) > 0:
		v.Get("commands").Faultf("do not apply with action: replace; use drain.commands for the old instances, or ready.probes for the new")
	case r.Action == ActionCommands && len(r.Commands) == 0:
		v.Get("commands").Faultf("is required with action: commands")
	case r.InPlace() && r.Which == WhichOutdated:
		v.Get("which").Faultf("must be all for a roll in place, which leaves an outdated instance outdated")
	}

	if r.OlderThan != 0 && r.OlderThan < leastAge {
		v.Get("olderThan").Faultf("must be at least %s", leastAge)
	}
	if r.InPlace() || r.Which == WhichAll {
		forbid(v, "does not apply to a roll that takes every instance", "olderThan")
		if r.Watch {
			v.Get("watch").Faultf("does not apply to a roll that takes every instance, since that would never end")
		}
	}
}

func (r *Roll) checkPace(v decode.Value) {
	full := r.WithDefaults()
	if r.InPlace() && full.MaxUnavailable.isNone() {
		v.Get("maxUnavailable").Faultf("must be above 0 for a roll in place, which takes each instance out of service")
		return
	}
	full.Pace().check(v)
	if r.InPlace() && !r.MaxSurge.isNone() {
		v.Get("maxSurge").Faultf("must be 0 for a roll in place, which launches nothing")
	}
	v.Get("order").OneOf(string(OrderZone), string(OrderOldest))
	switch canary := v.Get("canary"); {
	case *full.Canary.Instances < 0:
		canary.Get("instances").Faultf("must not be negative")
	case *full.Canary.Instances == 0:
		forbid(canary, "does not apply with instances: 0, which has no canary", "bake", "approve")
	}
}

func (r *Roll) within(l Limits) error {
	objection := cmp.Or(l.Region(r.Region), l.Commands(r.Commands), l.Commands(r.Ready.Probes), l.Commands(r.Drain.Commands), l.checks(r.Checks))
	if r.ECSCluster != "" {
		return cmp.Or(objection, l.Cluster(r.ECSCluster))
	}
	return objection
}
