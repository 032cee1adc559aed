package decide

import (
	"path"
	"slices"
	"strings"
	"time"

	"github.com/interlock-ops/interlock/internal/model"
)

// shortestHook is the least heartbeat timeout that Auto Scaling allows.
const shortestHook = 30 * time.Second

// HookPace returns how soon a hook needs its next heartbeat, and its deadline if that is news.
func HookPace(c model.Cause, terms []model.HookTerms) (again time.Duration, deadline time.Time) {
	// Two beats can be lost before it runs out.
	const beats = 3
	i := slices.IndexFunc(terms, func(t model.HookTerms) bool { return t.Name == c.Key && t.Heartbeat > 0 })
	if i < 0 {
		return shortestHook / beats, deadline
	}
	if end := c.At.Add(terms[i].Overall); c.Kind == model.CauseTerminateHook && terms[i].Overall > 0 && !end.Equal(c.Deadline) {
		deadline = end
	}
	return terms[i].Heartbeat / beats, deadline
}

// HookOver is the ruling on a hook that waits no longer. A terminating one stays a cause, since the instance is still to go.
func HookOver(c model.Cause, how string) model.Ruling {
	ruling := model.Ruling{Cause: c.ID(), HookOver: true}
	if c.Kind == model.CauseLaunchHook {
		ruling.Close = how
	}
	return ruling
}

// WaitingHooks returns the causes for an instance that the sweeper has found
// waiting. No message says which of its group's hooks are ours to complete, so
// it takes those that notify our queue, or else one that has no rival.
func WaitingHooks(member model.GroupMember, terms []model.HookTerms, queueURL string, now time.Time) (causes []model.Cause) {
	launching := strings.HasSuffix(member.State, "Pending:Wait")
	hooks := slices.DeleteFunc(slices.Clone(terms), func(t model.HookTerms) bool { return t.Launching != launching || t.Name == model.ECSManagedHook })
	for _, hook := range hooks {
		ours := strings.HasSuffix(hook.Target, ":"+path.Base(path.Dir(queueURL))+":"+path.Base(queueURL))
		if ours || len(hooks) == 1 && !strings.Contains(hook.Target, ":sqs:") {
			causes = append(causes, model.HookCause(launching, hook.Name, model.Hook{Group: member.Group, WarmPool: strings.HasPrefix(member.State, "Warmed:")}, now))
		}
	}
	return causes
}
