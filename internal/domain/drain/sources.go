package drain

import (
	"cmp"
	"slices"
	"time"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/observed"
)

// SourceName is the stable key of a workload source.
type SourceName string

// The workload sources.
const (
	Kubernetes    SourceName = "kubernetes"
	ECS           SourceName = "ecs"
	LoadBalancers SourceName = "loadBalancers"
	Commands      SourceName = "commands"
	Demand        SourceName = "demand"
)

// Source is a place where an instance can have work. Its steps are Find, Cordon and Evacuate, in that order.
type Source struct {
	Name SourceName
	// Proof is what shows the source empty. An override of it skips the source.
	Proof core.Proof
	// Turn orders the sources. Those with the same turn are emptied side by side.
	Turn int
	// First is the step that it begins with. A source begins with Find if what
	// Cordon changes has to be on record beforehand, so that it can be restored.
	First Action
	// Applies is nil for a source that every instance is looked for in.
	Applies func(due Causes, policy config.DrainPolicy, now time.Time) bool
	// Guarded says whether it is watched for new work once it is empty. It may be nil.
	Guarded func(in Instance, forced bool) bool
	// Member says whether some roles include a place in one of its clusters. It is nil for a source that has none.
	Member func(roles observed.Roles) bool
}

// Sources is the table from which the order of steps, the final proof and the plan all come.
func Sources() []Source {
	return []Source{
		// With no commands, nothing lets a busy instance finish, so it is not touched until it has.
		{Name: Demand, Proof: core.ProofIdle, Turn: 0, First: Evacuate, Applies: demandComesFirst},
		{Name: Kubernetes, Proof: core.ProofNodeEmpty, Turn: 1, First: Cordon, Guarded: workerHasCluster, Member: isNode},
		{Name: ECS, Proof: core.ProofTasksStopped, Turn: 1, First: Find, Guarded: mayJoinUnseen, Member: isHost},
		// Traffic stays until the pods and tasks have their replacements.
		{Name: LoadBalancers, Proof: core.ProofDeregistered, Turn: 2, First: Find, Guarded: mayJoinUnseen},
		{Name: Commands, Proof: core.ProofDrained, Turn: 3, First: Cordon, Applies: hasCommands},
		{Name: Demand, Proof: core.ProofIdle, Turn: 4, First: Evacuate, Applies: demandComesLast},
	}
}

func hasCommands(_ Causes, policy config.DrainPolicy, _ time.Time) bool {
	return len(policy.Commands) > 0
}

func demandComesFirst(due Causes, policy config.DrainPolicy, now time.Time) bool {
	return due.Demand() != nil && len(policy.Commands) == 0 && !due.Forced(now)
}

func demandComesLast(due Causes, policy config.DrainPolicy, now time.Time) bool {
	return due.Demand() != nil && !demandComesFirst(due, policy, now)
}

func workerHasCluster(in Instance, _ bool) bool { return in.Placement.WorkerHasCluster }

// mayJoinUnseen is for a new instance that AWS will take with no final proof of ours.
func mayJoinUnseen(in Instance, forced bool) bool { return forced && in.Placement.Joining }

func isNode(roles observed.Roles) bool { return roles.Node }

func isHost(roles observed.Roles) bool { return roles.ECSCluster != "" }

// SourcesInUse returns the rows of the table that apply to an instance now.
func SourcesInUse(due Causes, policy config.DrainPolicy, now time.Time) []Source {
	return slices.DeleteFunc(Sources(), func(source Source) bool { return !source.AppliesTo(due, policy, now) })
}

// AppliesTo reports whether an instance with these causes is looked for in the source.
func (s Source) AppliesTo(due Causes, policy config.DrainPolicy, now time.Time) bool {
	return s.Applies == nil || s.Applies(due, policy, now)
}

// SourceNames lists each source of the table once.
func SourceNames() (names []SourceName) {
	for _, source := range Sources() {
		if !slices.Contains(names, source.Name) {
			names = append(names, source.Name)
		}
	}
	return names
}

// SourceNamed returns a row of the table.
func SourceNamed(name SourceName) Source {
	for _, source := range Sources() {
		if source.Name == name {
			return source
		}
	}
	return Source{}
}

// Progress is how far one source of one instance has got.
type Progress struct {
	// Next is the step to take, or Done. It is empty until the first has passed.
	Next Action `json:"next,omitempty"`
	// Touched is set while the drain may have changed something there.
	Touched bool `json:"touched,omitempty"`
	// Unsure is set while that rests only on calls that have had no answer.
	Unsure bool `json:"unsure,omitempty"`
	// Partial is set while the last search may have missed something, so that what is on record proves nothing.
	Partial bool `json:"partial,omitempty"`
	// Left is the work that the last observation found. The instance may die before the next.
	Left string `json:"left,omitempty"`
	// Unanswered is when a call that cordons last got no answer. Such a call may still land.
	Unanswered time.Time `json:"unanswered,omitzero"`
	// RestoredAt is when it may last have been put back. Restored is set once that is sure.
	RestoredAt time.Time `json:"restoredAt,omitzero"`
	Restored   bool      `json:"restored,omitempty"`
}

func (d *Drain) nextAction(source Source) Action {
	return cmp.Or(d.Sources[source.Name].Next, source.First)
}

func (d *Drain) isEmpty(source Source) bool {
	_, waived := d.Waiver(source.Proof)
	return waived || d.Sources[source.Name].Next == Done
}

// editSource changes a source's progress.
func (d *Drain) editSource(name SourceName, edit func(*Progress)) {
	if d.Sources == nil {
		d.Sources = map[SourceName]Progress{}
	}
	progress := d.Sources[name]
	edit(&progress)
	d.Sources[name] = progress
}

// restartSource has a source go on from an earlier step, or with none from its first.
func (d *Drain) restartSource(name SourceName, from Action) {
	d.Verified = false
	if d.Sources[name].Next == "" {
		return
	}
	d.editSource(name, func(p *Progress) { p.Next = from })
	if name == ECS && from != Evacuate {
		d.Vacated = time.Time{}
	}
}
