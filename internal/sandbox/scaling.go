package sandbox

import (
	"cmp"
	"slices"
	"time"
)

// An instance's states in its group.
const (
	pendingWait        = "Pending:Wait"
	inService          = "InService"
	terminatingWait    = "Terminating:Wait"
	terminatingProceed = "Terminating:Proceed"
)

// The ways for a lifecycle action to end.
const (
	continued = "CONTINUE"
	abandoned = "ABANDON"
	timedOut  = "TimedOut"
)

// Hook is a lifecycle hook of an Auto Scaling group.
type Hook struct {
	Name      string
	Launching bool
	// Heartbeat is how long an action lasts without one. The default is an hour.
	// It may be shorter than AWS allows, and is reported as at least a second.
	Heartbeat time.Duration
	// Target is its NotificationTargetARN.
	Target string
}

// limit is the longest that heartbeats can keep an action open.
func (h Hook) limit() time.Duration { return min(100*h.Heartbeat, 48*time.Hour) }

func transition(launching bool) string {
	if launching {
		return "autoscaling:EC2_INSTANCE_LAUNCHING"
	}
	return "autoscaling:EC2_INSTANCE_TERMINATING"
}

// Action is a hook's hold on one instance. It stays open even if something else ends the instance.
type Action struct {
	Group, Hook, InstanceID, Token string
	Launching                      bool
	Heartbeats                     int
	// Result is empty while it is open, and then CONTINUE, ABANDON or TimedOut.
	Result string

	heartbeat       time.Duration
	deadline, limit time.Time
}

func (a Action) open() bool { return a.Result == "" }

// scaling is the state of Auto Scaling.
type scaling struct {
	// hooks has a key for every group.
	hooks      map[string][]Hook
	actions    store[Action]
	byInstance index
	// timeouts holds the open actions, and stirred the instances of which one has ended.
	timeouts, stirred schedule
	// groups holds those that keep a size, and stirredGroups those that may have to launch.
	groups        store[Group]
	stirredGroups schedule
	members       index
	// failures has the message of each group's latest activity, if that failed. Launches has the reply to each client token.
	failures store[string]
	launches map[string]launchReply
	// dryZones have no capacity.
	dryZones map[string]bool
}

// AddGroup creates an Auto Scaling group, or replaces its hooks. It launches nothing until KeepGroup is called.
func (c *Cloud) AddGroup(name string, hooks ...Hook) {
	defer c.lock()()
	hooks = slices.Clone(hooks)
	for i := range hooks {
		hooks[i].Heartbeat = cmp.Or(hooks[i].Heartbeat, time.Hour)
	}
	c.scaling.hooks[name] = hooks
}

// ScaleIn has an instance's group lower its size, and begin to terminate it. It returns
// the notices of its hooks, which the caller may enqueue, delay or lose.
func (c *Cloud) ScaleIn(region, id string) (bodies []string) {
	defer c.lock()()
	instance := must(c.instances.get(c.now, id))
	if instance.Lifecycle == terminatingWait || instance.Lifecycle == terminatingProceed {
		return nil
	}
	c.abandonActions(id)
	if group, kept := c.scaling.groups.get(c.now, instance.Group); kept && instance.counted() {
		group.Desired--
		c.putGroup(group)
	}
	return c.hold(region, instance, terminatingWait)
}

// ScaleOut launches an instance into its Group, and returns the notices of its hooks.
func (c *Cloud) ScaleOut(region string, instance Instance) (id string, bodies []string) {
	defer c.lock()()
	if group, kept := c.scaling.groups.get(c.now, instance.Group); kept {
		group.Desired++
		c.putGroup(group)
	}
	return c.launchInGroup(region, instance)
}

func (c *Cloud) launchInGroup(region string, instance Instance) (id string, bodies []string) {
	instance = c.standalone(instance)
	instance.State, instance.Checked, instance.launched = "pending", false, c.now
	return instance.ID, c.hold(region, instance, pendingWait)
}

// Actions returns every lifecycle action as it truly is, oldest first.
func (c *Cloud) Actions() []Action {
	defer c.lock()()
	return c.scaling.actions.list(c.now, every)
}

// hold makes an instance wait for the hooks of a transition.
func (c *Cloud) hold(region string, instance Instance, wait string) (bodies []string) {
	hooks, known := c.scaling.hooks[instance.Group]
	instance.Lifecycle = wait
	c.putInstance(instance)
	for _, hook := range must(hooks, known) {
		if hook.Launching != (wait == pendingWait) {
			continue
		}
		action := Action{
			Group: instance.Group, Hook: hook.Name, InstanceID: instance.ID, Token: c.uuid(), Launching: hook.Launching,
			heartbeat: hook.Heartbeat, deadline: c.now.Add(hook.Heartbeat), limit: c.now.Add(hook.limit()),
		}
		c.putAction(action)
		bodies = append(bodies, action.notice(region, c.now))
	}
	c.scaling.stirred.add(c.now, instance.ID) // With no hook it goes straight on.
	return bodies
}

func (c *Cloud) actionsOf(instanceID string, keep func(Action) bool) []Action {
	return c.scaling.actions.among(c.now, c.scaling.byInstance[instanceID], keep)
}

func (c *Cloud) abandonActions(instanceID string) {
	for _, action := range c.actionsOf(instanceID, Action.open) {
		action.Result = abandoned
		c.putAction(action)
	}
}

func (c *Cloud) advanceGroups() {
	for _, action := range c.scaling.actions.among(c.now, c.scaling.timeouts.due(c.now), Action.open) {
		if !c.now.Before(action.deadline) {
			action.Result = timedOut
			c.putAction(action)
		}
	}
	for _, group := range c.scaling.groups.among(c.now, c.scaling.stirredGroups.due(c.now), every) {
		c.keep(group)
	}
	for _, instance := range c.instances.among(c.now, c.scaling.stirred.due(c.now), Instance.held) {
		c.proceed(instance)
	}
}

func (i Instance) held() bool { return i.Lifecycle == pendingWait || i.Lifecycle == terminatingWait }

// proceed moves a held instance on, if its actions allow.
func (c *Cloud) proceed(instance Instance) {
	launching, results := instance.Lifecycle == pendingWait, map[string]bool{}
	for _, action := range c.actionsOf(instance.ID, func(a Action) bool { return a.Launching == launching }) {
		results[action.Result] = true
	}
	switch failed := results[abandoned] || launching && results[timedOut]; {
	case results[""] && !failed:
	case launching && !failed:
		instance.Lifecycle = inService
		c.putInstance(instance)
	default:
		c.abandonActions(instance.ID)
		instance.Lifecycle = terminatingProceed
		c.putInstance(instance)
		ending := ScaledIn
		if instance.LetGo {
			ending = EndedByCall
		}
		c.end(instance, ending)
	}
}
