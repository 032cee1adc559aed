package drain

import (
	"time"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/observed"
)

// Exit has an instance terminated by its Auto Scaling group, so that the group runs its hooks and can shrink in the same call.
type Exit struct {
	Group string `json:"group"`
	// Successor, if set, is an instance of the group that must serve in Roles before this one is touched.
	Successor string         `json:"successor,omitempty"`
	Roles     observed.Roles `json:"roles,omitzero"`
	// Shrink lowers the desired capacity by one. That must then be above Size, which the group's owner
	// wants, and at most Ceiling. Any other value is one that somebody else has set since.
	Shrink  bool `json:"shrink,omitempty"`
	Size    int  `json:"size,omitempty"`
	Ceiling int  `json:"ceiling,omitempty"`
}

// hookPause is how soon a drain looks again at an instance that its group is terminating.
const hookPause = 5 * time.Second

// Exit returns how the instance is to leave its group, or nil if EC2 is to terminate it.
// That holds for a request that was taken back too late, too.
func (in Instance) Exit() *Exit {
	request, _ := in.Causes.Latest(CauseRequest)
	return request.Exit
}

// leftByGroup reports whether the instance's group may have been asked to terminate it.
func (d *Drain) leftByGroup() bool {
	return d.Committed() && d.Causes.Any(func(c Cause) bool { return c.Exit != nil })
}

// Exited reports whether an earlier call, which got no answer, has had its effect. To repeat it might shrink the group twice.
func Exited(in Instance, group observed.Group) bool {
	return in.Committed() && group.Instance(in.ID).Terminating()
}

// MayExit proves that a group can do without an instance. The successor has its status checks and its fault, and is zero if EC2 does not list it.
func MayExit(in Instance, group observed.Group, successor observed.Instance) Result {
	exit, listed := in.Exit(), group.Instance(in.ID)
	switch {
	case Exited(in, group):
		return Passed()
	case listed.Terminating():
		return Result{Verdict: core.Pendingf(core.InstanceTerminating, "%s is terminating %s by itself", exit.Group, in.ID), Again: hookPause}
	case !listed.Counted():
		return Result{Verdict: core.Pendingf(core.NotOwned, "Auto Scaling does not show %s in service in %s", in.ID, exit.Group)}
	case exit.Shrink && (group.Desired <= exit.Size || group.Desired > exit.Ceiling):
		const changed = "the desired capacity of %s has changed to %d, so %s waits for its roll to look again"
		return Result{Verdict: core.Pendingf(core.Changing, changed, exit.Group, group.Desired, in.ID)}
	case exit.Successor != "":
		return successorServes(in, group, successor)
	case exit.Shrink:
		return proven(core.ProofUnused, "%s has more than the %s that its owner wants", exit.Group, core.Count(exit.Size, "instance"))
	}
	return Passed()
}

func successorServes(in Instance, group observed.Group, successor observed.Instance) Result {
	id, fault := in.Exit().Successor, successor.Fault
	if waiver, waived := in.Waiver(core.ProofSuccessor); waived {
		return Passed(waiver.Evidence())
	}
	switch {
	case !group.Instance(id).InService():
		fault = "is not in service in " + group.Name
	case successor.State != "running" || !successor.ChecksPassed:
		fault = "has not passed its status checks"
	}
	if fault != "" {
		verdict := core.Pendingf(core.NotServing, "%s is to replace %s, but %s", id, in.ID, fault)
		return Result{Verdict: verdict.WithRemedy("Look at the replacement.", core.ProofSuccessor)}
	}
	return proven(core.ProofSuccessor, "%s serves in its place", id)
}

// UnlessHeldByHook takes the time limit off the wait for an instance's end while a lifecycle hook holds it. The hook has its own.
func UnlessHeldByHook(in Instance, waiting Result, group observed.Group) Result {
	if group.Instance(in.ID).State == "Terminating:Wait" {
		waiting.Verdict.Message = in.ID + " is empty, and waits for a lifecycle hook of " + group.Name
		waiting.Again = hookPause
	}
	return waiting
}

// PoolSpared is the recovery of a pool that lost nothing with the instance.
func PoolSpared(in Instance) Result {
	return proven(core.ProofRecovered, "%s did not need %s", in.Placement.Pool, in.ID)
}
