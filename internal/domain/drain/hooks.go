package drain

import (
	"path"
	"slices"
	"strings"
	"time"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/observed"
)

// shortestHook is the least heartbeat timeout that Auto Scaling allows.
const shortestHook = 30 * time.Second

// HookPace returns how soon a hook needs its next heartbeat, and its deadline if that is new.
func HookPace(c Cause, terms []observed.HookTerms) (again time.Duration, deadline time.Time) {
	// Two beats can be lost before it runs out.
	const beats = 3
	i := slices.IndexFunc(terms, func(t observed.HookTerms) bool { return t.Name == c.Key && t.Heartbeat > 0 })
	if i < 0 {
		return shortestHook / beats, deadline
	}
	end := c.At.Add(terms[i].Overall)
	if c.Kind == CauseTerminateHook && terms[i].Overall > 0 && !end.Equal(c.Deadline) {
		deadline = end
	}
	return terms[i].Heartbeat / beats, deadline
}

// HookOver is the update for a hook that waits no longer. A terminating one stays a cause, since the instance is still to go.
func HookOver(c Cause, how string) Update {
	update := Update{Cause: c.ID(), HookOver: true}
	if c.Kind == CauseLaunchHook {
		update.Close = how
	}
	return update
}

// OurHooks returns the causes for an instance that the sweeper has found waiting. No message says which
// of its group's hooks are ours to complete, so it takes those that notify our queue or that the settings name.
func OurHooks(member observed.GroupMember, terms []observed.HookTerms, settings config.InterruptionSettings, now time.Time) (causes []Cause) {
	launching := strings.HasSuffix(member.State, "Pending:Wait")
	queue := ":" + path.Base(path.Dir(settings.Queue)) + ":" + path.Base(settings.Queue)
	for _, hook := range terms {
		notifiesUs := strings.HasSuffix(hook.Target, queue)
		named := slices.Contains(settings.Hooks, hook.Name) && !strings.Contains(hook.Target, ":sqs:")
		if hook.Launching == launching && hook.Name != observed.ECSManagedHook && (notifiesUs || named) {
			waiting := Hook{Group: member.Group, WarmPool: strings.HasPrefix(member.State, "Warmed:")}
			causes = append(causes, HookCause(launching, hook.Name, waiting, now))
		}
	}
	return causes
}

const launchRemedy = "Look at the instance. The hook gets no heartbeats after `drain.timeout`, so it runs out and its default applies."

// LaunchedAndServing adds to a result of Launched that has passed the verdict of [Serves].
func LaunchedAndServing(launched Result, serves core.Verdict) Result {
	if serves.State != core.Met {
		return Result{Verdict: serves.WithRemedy(launchRemedy, core.ProofReady)}
	}
	return AllOf(launched, proven(core.ProofServing, "%s", serves.Message))
}

// Launched judges whether a new instance may go into service. Its node may be nil.
func Launched(in Instance, hook Hook, instance observed.Instance, node *observed.Node) Result {
	if waiver, waived := in.Waiver(core.ProofReady); waived {
		return Passed(waiver.Evidence())
	}
	pending := func(reason core.Reason, format string, args ...any) Result {
		return Result{Verdict: core.Pendingf(reason, format, args...).WithRemedy(launchRemedy, core.ProofReady)}
	}
	switch {
	case instance.State != "running" || !instance.ChecksPassed:
		return pending(core.ChecksPending, "%s has not passed its status checks", in.ID)
	case hook.WarmPool, node == nil && in.Placement.NodeTag == "":
		return proven(core.ProofReady, "%s passes its status checks", in.ID)
	case node == nil:
		return pending(core.NodeNotReady, "%s is tagged %s, but is no node that this worker can see", in.ID, in.Placement.NodeTag)
	case !node.Ready:
		return pending(core.NodeNotReady, "%s is not Ready", node.Name)
	}
	return proven(core.ProofReady, "%s passes its status checks, and %s is Ready", in.ID, node.Name)
}
