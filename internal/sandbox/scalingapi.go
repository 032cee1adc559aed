package sandbox

import (
	"cmp"
	"slices"
	"time"
)

func (c *Cloud) describeGroupInstances(call request) (any, error) {
	const most = 50
	at, ids := c.readTime(), call.texts("InstanceIds.member")
	switch {
	case len(ids) > most:
		return nil, refuse("ValidationError", "The number of instance ids that may be passed in is limited to %d", most)
	case call.count("MaxRecords") > most:
		return nil, refuse("ValidationError", "MaxRecords must be at most %d", most)
	}
	instances := c.instances.named(at, ids, Instance.inGroup)
	if len(ids) == 0 {
		instances = c.instances.list(at, Instance.inGroup)
	}
	type member struct {
		ID                                                                                 string `xml:"InstanceId"`
		AutoScalingGroupName, LifecycleState, AvailabilityZone, InstanceType, HealthStatus string
		ProtectedFromScaleIn                                                               bool
	}
	items, more := pageFrom(c, call.text("NextToken"), cmp.Or(call.count("MaxRecords"), most), instances, func(i Instance) member {
		return member{i.ID, i.Group, i.Lifecycle, i.Zone, i.Type, "HEALTHY", i.Protected}
	})
	return struct {
		Items     []member `xml:"AutoScalingInstances>member"`
		NextToken string   `xml:",omitempty"`
	}{items, more.NextToken}, nil
}

func (c *Cloud) describeHooks(call request) (any, error) {
	group, names := call.text("AutoScalingGroupName"), call.texts("LifecycleHookNames.member")
	hooks, known := c.scaling.hooks[group]
	if !known {
		return nil, refuse("ValidationError", "Group %s not found", group)
	}
	type member struct {
		AutoScalingGroupName, LifecycleHookName, LifecycleTransition, DefaultResult string
		HeartbeatTimeout, GlobalTimeout                                             int
		NotificationTargetARN                                                       string `xml:",omitempty"`
	}
	seconds := func(d time.Duration) int { return max(int(d.Seconds()), 1) }
	var items []member
	for _, hook := range hooks {
		if len(names) == 0 || slices.Contains(names, hook.Name) {
			items = append(items, member{group, hook.Name, transition(hook.Launching), abandoned, seconds(hook.Heartbeat), seconds(hook.limit()), hook.Target})
		}
	}
	return struct {
		Items []member `xml:"LifecycleHooks>member"`
	}{items}, nil
}

// openAction finds the action that a request names, by its token or by its instance.
func (c *Cloud) openAction(call request) (Action, error) {
	token, id := call.text("LifecycleActionToken"), call.text("InstanceId")
	tokens, namedBy := []string{token}, "token "+token
	switch {
	case token == "" && id == "":
		return Action{}, refuse("ValidationError", "Either a lifecycle action token or an instance id must be specified")
	case token == "":
		tokens, namedBy = c.scaling.byInstance[id], "instance ID "+id
	}
	actions := c.scaling.actions.among(c.now, tokens, func(a Action) bool {
		return a.open() && a.Group == call.text("AutoScalingGroupName") && a.Hook == call.text("LifecycleHookName") && (id == "" || a.InstanceID == id)
	})
	if len(actions) == 0 {
		return Action{}, refuse("ValidationError", "No active Lifecycle Action found with %s", namedBy)
	}
	return actions[0], nil
}

func (c *Cloud) recordHeartbeat(call request) (any, error) {
	action, err := c.openAction(call)
	if err != nil {
		return nil, err
	}
	action.Heartbeats++
	if action.deadline = c.now.Add(action.heartbeat); action.deadline.After(action.limit) {
		action.deadline = action.limit
	}
	c.putAction(action)
	return struct{}{}, nil
}

func (c *Cloud) completeAction(call request) (any, error) {
	result := call.text("LifecycleActionResult")
	if result != continued && result != abandoned {
		return nil, refuse("ValidationError", "The lifecycle action result must be CONTINUE or ABANDON")
	}
	action, err := c.openAction(call)
	if err != nil {
		return nil, err
	}
	action.Result = result
	c.putAction(action)
	return struct{}{}, nil
}
