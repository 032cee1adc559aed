package sandbox

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
)

// Statement is an IAM statement that allows. The sandbox knows few condition operators, and no other ever holds.
type Statement struct {
	Action, Resource, NotResource []string
	// Condition has the value of each key, by operator.
	Condition map[string]map[string]string
}

// access is one action on one resource, with the condition keys that the request has.
type access struct {
	action, resource string
	keys             map[string]string
}

// scoped are the actions whose resources and conditions the sandbox enforces.
var scoped = []string{
	"ec2:TerminateInstances", "ec2:CreateTags", "ssm:SendCommand", "iam:PassRole",
	"autoscaling:CreateOrUpdateTags", "autoscaling:TerminateInstanceInAutoScalingGroup",
}

func (c *Cloud) permits(asked access) bool {
	if c.options.Policy == nil || c.options.Statements == nil || !slices.Contains(scoped, asked.action) {
		return c.allows(asked.action)
	}
	return c.allows(asked.action) && slices.ContainsFunc(c.options.Statements, func(s Statement) bool { return s.allows(asked) })
}

func (s Statement) allows(asked access) bool {
	names := func(pattern string) bool { return like(pattern, asked.resource) }
	covered := slices.ContainsFunc(s.Resource, names) || s.NotResource != nil && !slices.ContainsFunc(s.NotResource, names)
	if !covered || !slices.Contains(s.Action, asked.action) {
		return false
	}
	for operator, wanted := range s.Condition {
		for key, want := range wanted {
			value, present := asked.keys[key]
			if !holds(operator, want, value, present) {
				return false
			}
		}
	}
	return true
}

func holds(operator, want, value string, present bool) bool {
	switch operator {
	case "StringEquals":
		return present && value == want
	case "ForAllValues:StringEquals":
		return !present || value == want
	case "StringLike":
		return present && like(want, value)
	case "StringNotEqualsIgnoreCase":
		return !present || !strings.EqualFold(value, want)
	}
	return false
}

func like(pattern, text string) bool {
	return regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*") + "$").MatchString(text)
}

// accesses returns what a call does to instances, to groups, and to the roles of tasks. One that is denied fails the whole call.
func (c *Cloud) accesses(call request) []access {
	var in struct {
		InstanceIDs                   []string
		TaskRoleARN, ExecutionRoleARN string
	}
	_ = json.Unmarshal(call.json, &in) // The handler refuses what cannot be read.
	switch call.action {
	case "TerminateInstances", dryRun + "TerminateInstances":
		return c.onInstances("ec2:TerminateInstances", "ec2:ResourceTag/", call.texts("InstanceId"))
	case "CreateTags":
		return c.onInstances("ec2:CreateTags", "ec2:ResourceTag/", call.texts("ResourceId"))
	case "SendCommand":
		return c.onInstances("ssm:SendCommand", "ssm:resourceTag/", in.InstanceIDs)
	case "CreateOrUpdateTags":
		return c.onGroup(call, groupNamedBy(call))
	case "TerminateInstanceInAutoScalingGroup":
		instance, _ := c.instances.get(c.now, call.text("InstanceId"))
		return c.onGroup(call, instance.Group)
	case "RunTask":
		return c.passedByRun(call)
	case "RegisterTaskDefinition":
		return passedToTasks(in.TaskRoleARN, in.ExecutionRoleARN)
	}
	return nil
}

// onInstances passes over an id that is no instance's, which the handler answers.
func (c *Cloud) onInstances(action, tagPrefix string, ids []string) (accesses []access) {
	for _, instance := range c.instances.named(c.now, ids, every) {
		keys := map[string]string{}
		for key, value := range instance.Tags {
			keys[tagPrefix+key] = value
		}
		accesses = append(accesses, access{action, "arn:aws:ec2:us-east-1:" + c.account() + ":instance/" + instance.ID, keys})
	}
	return accesses
}

func (c *Cloud) onGroup(call request, name string) []access {
	keys := map[string]string{"aws:TagKeys": call.text("Tags.member.1.Key")}
	for key, value := range c.groupAt(c.now, name).Tags {
		keys["aws:ResourceTag/"+key] = value
	}
	return []access{{"autoscaling:" + call.action, "arn:aws:autoscaling:us-east-1:" + c.account() + ":autoScalingGroup:0:autoScalingGroupName/" + name, keys}}
}

func passedToTasks(roles ...string) (accesses []access) {
	for _, role := range roles {
		if role != "" {
			accesses = append(accesses, access{"iam:PassRole", role, map[string]string{"iam:PassedToService": "ecs-tasks.amazonaws.com"}})
		}
	}
	return accesses
}

// simulated is the access that a call of the policy simulator asks about.
func simulated(call request, action string) access {
	asked := access{action: action, resource: cmp.Or(call.text("ResourceArns.member.1"), "*"), keys: map[string]string{}}
	for _, entry := range call.items("ContextEntries.member") {
		asked.keys[entry.text("ContextKeyName")] = entry.text("ContextKeyValues.member.1")
	}
	return asked
}
