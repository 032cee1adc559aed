package drainv1

import (
	"cmp"
	"slices"
	"time"
)

// StateUnknown stands for the state of an instance that EC2 says it does not know.
const StateUnknown = "unknown to EC2"

// Life is how far an instance has got since it last started.
type Life struct {
	State    string    `json:"state"`
	Launched time.Time `json:"launched,omitzero"`
}

// Gone reports whether the instance is past saving.
func (l Life) Gone() bool {
	return l.State == "shutting-down" || l.State == "terminated" || l.State == StateUnknown
}

// Down reports whether it is gone, or may come back but runs nothing now.
func (l Life) Down() bool { return l.Gone() || l.State == "stopping" || l.State == "stopped" }

// After reports whether l is later news than other. A lagging read can show any earlier state.
func (l Life) After(other Life) bool {
	rank := func(l Life) int {
		if l.Gone() {
			return 4
		}
		return map[string]int{"pending": 1, "running": 1, "stopping": 2, "stopped": 3}[l.State]
	}
	switch {
	case other.Gone() || l.State == "":
		return false
	case l.Gone():
		return true
	}
	return cmp.Or(l.Launched.Compare(other.Launched), rank(l)-rank(other)) > 0
}

// Place is where an instance belongs.
type Place struct {
	// Pool is empty for an instance that stands alone, and so has no budget.
	Pool    string `json:"pool,omitempty"`
	Type    string `json:"type,omitempty"`
	Zone    string `json:"zone,omitempty"`
	VPCID   string `json:"vpcId,omitempty"`
	Windows bool   `json:"windows,omitempty"`
	// Partial is set if its fleet could not be read, and a deadline could not wait for that.
	Partial bool `json:"partial,omitempty"`
	// Joining is set if it was launched so lately that it may be on its way into ECS or a target group.
	Joining bool `json:"joining,omitempty"`
	// NodeTag and ECSTag are the tags, if any, by which it looks like a member of a cluster.
	NodeTag string `json:"nodeTag,omitempty"`
	ECSTag  string `json:"ecsTag,omitempty"`
}

// Subject is what a stage needs to know of a drain.
type Subject struct {
	InstanceID string `json:"instanceId"`
	// Causes are only the live ones in a stage's argument.
	Causes Causes `json:"causes,omitempty"`
	// Since is when the drain began. In a stage's argument it is when the stage did.
	Since time.Time `json:"since"`
	Life  Life      `json:"life,omitzero"`
	Place Place     `json:"place,omitzero"`

	// What it serves as is on record before it is changed, so that it can be put back.
	Node      string         `json:"node,omitempty"`
	Container *ContainerHost `json:"container,omitempty"`
	Targets   []Registration `json:"targets,omitempty"`

	// Vacated is when its ECS host was first seen to be draining, with every task told to stop.
	Vacated time.Time `json:"vacated,omitzero"`
	// Unanswered is when a call that takes it out of ECS or a target group last got no answer.
	Unanswered time.Time `json:"unanswered,omitzero"`
	// Rejoined is when it may last have been put back in those. Restored is set once that is sure.
	Rejoined time.Time `json:"rejoined,omitzero"`
	Restored bool      `json:"restored,omitempty"`

	// Touched lists the stages that may have changed the instance.
	Touched []Stage `json:"touched,omitempty"`
	// Marker is the comment on its SSM command, by which a lost reply is found.
	Marker    string `json:"marker,omitempty"`
	CommandID string `json:"commandId,omitempty"`
	// SendUnanswered is when a call that sends that command last got no answer, and so may have left a second command.
	SendUnanswered time.Time `json:"sendUnanswered,omitzero"`
	// Script stands for the commands that were sent.
	Script string `json:"script,omitempty"`

	Waivers []Waiver `json:"waivers,omitempty"`
	// Unsaved is the work that was cut short.
	Unsaved []string `json:"unsaved,omitempty"`
}

// Begun reports whether anything may have been done to the instance.
func (s Subject) Begun() bool { return len(s.Touched) > 0 }

// Committed reports whether a terminate may have been sent. There is no way back from that.
func (s Subject) Committed() bool { return slices.Contains(s.Touched, StageTerminate) }

// Waiver returns the operator's waiver of a proof, if there is one.
func (s Subject) Waiver(proof Proof) (Waiver, bool) {
	for _, waiver := range s.Waivers {
		if waiver.Proof == proof {
			return waiver, true
		}
	}
	return Waiver{}, false
}

// CopyPools copies the pools that bear on the instance. There are two only if its fleet could not be read in time.
func (s Subject) CopyPools(into, all map[string]Pool) {
	ordered, _ := s.Causes.Latest(CauseFleet)
	for _, id := range []string{s.Place.Pool, ordered.Key} {
		if pool, known := all[id]; known {
			into[id] = pool
		}
	}
}

// Policy is the pool's, with what the latest request overrides.
func (s Subject) Policy(pools map[string]Pool) Policy {
	pool, known := pools[s.Place.Pool]
	if !known {
		pool = pools[""] // It was admitted before its ECS cluster was found.
	}
	policy := pool.Policy
	if ordered, found := s.Causes.Latest(CauseFleet); found && ordered.Key != s.Place.Pool {
		policy = pools[ordered.Key].Policy
	}
	request, _ := s.Causes.Latest(CauseRequest)
	if request.Outcome == "" {
		policy.Timeout = cmp.Or(request.Policy.Timeout, policy.Timeout)
		if len(request.Policy.Commands) > 0 {
			policy.Commands = request.Policy.Commands
		}
	}
	return policy.WithDefaults()
}

// Drain is one instance's way out of service, and perhaps back.
type Drain struct {
	Subject
	// Steps are the stages that it is in. Passed are those behind it, and Absent those that this worker has no use for.
	Steps  []*DrainStep `json:"steps,omitempty"`
	Passed []Stage      `json:"passed,omitempty"`
	Absent []Stage      `json:"absent,omitempty"`
	// Setbacks counts the times that stages had to be repeated.
	Setbacks int `json:"setbacks,omitempty"`
	// Halt holds still a drain that only a person wants, until they answer.
	Halt *Verdict `json:"halt,omitempty"`

	// Asked is set while its pool's budget may know of it, and Granted while it holds a place there.
	Asked   bool `json:"asked,omitempty"`
	Granted bool `json:"granted,omitempty"`

	Evidence []Evidence `json:"evidence,omitempty"`
	Ended    time.Time  `json:"ended,omitzero"`
}

// DrainStep is a drain's time in one stage.
type DrainStep struct {
	Stage   Stage     `json:"stage"`
	Since   time.Time `json:"since"`
	Verdict Verdict   `json:"verdict,omitzero"`
	// Left is the work that the last look found. It outlasts a retry, since the instance may die before the next look.
	Left     string    `json:"left,omitempty"`
	Failures int       `json:"failures,omitempty"`
	RetryAt  time.Time `json:"retryAt,omitzero"`
}

// Lives reports whether a cause still counts. One that may have had its instance terminated cannot be withdrawn.
func (d *Drain) Lives(c Cause) bool {
	return c.Outcome == "" || c.Terminate && d.Committed() && c.Outcome == DrainWithdrawn
}

// Live returns the causes that still count.
func (d *Drain) Live() Causes { return d.Causes.Where(d.Lives) }

// Past reports whether a stage needs no more work.
func (d *Drain) Past(stage Stage) bool {
	return slices.Contains(d.Passed, stage) || slices.Contains(d.Absent, stage)
}

// DrainOutcome is how a cause ended.
type DrainOutcome string

const (
	// DrainTerminated is an instance that the drain terminated.
	DrainTerminated DrainOutcome = "Terminated"
	// DrainEnded is one that stopped or went by another hand.
	DrainEnded DrainOutcome = "Ended"
	// DrainEmptied is one that had nothing to take out of service.
	DrainEmptied DrainOutcome = "Emptied"
	// DrainWithdrawn is a cause that was taken back, or did not hold.
	DrainWithdrawn DrainOutcome = "Withdrawn"
)
