package fleetrequest

import (
	"slices"
	"strings"

	"github.com/interlock-ops/interlock/config/internal/decode"
)

const (
	expiration   = "TerminateInstancesWithExpiration"
	unhealthy    = "ReplaceUnhealthyInstances"
	excessPolicy = "ExcessCapacityTerminationPolicy"
	replacement  = "ReplacementStrategy"
	interruption = "InstanceInterruptionBehavior"
)

// Hazards returns the names of the options by which AWS terminates instances that nobody drained.
func Hazards() []string {
	return []string{expiration, unhealthy, excessPolicy, replacement, interruption}
}

// excessPolicies are one API's words for the two values of ExcessCapacityTerminationPolicy.
type excessPolicies struct{ keep, terminate string }

func (c Context) checkHazards(request, maintenance decode.Value, policies excessPolicies) {
	if option := request.Get(expiration); option.Bool() {
		c.refuse(option, expiration, "when the request expires", "false")
	}
	if option := request.Get(unhealthy); option.Bool() {
		c.refuse(option, unhealthy, "when they fail a health check", "false")
	}

	// AWS's own documents spell the policy in several cases.
	policy := request.Get(excessPolicy)
	text := strings.ToLower(policy.Text())
	if text == "default" || text == "termination" {
		c.refuse(policy, excessPolicy, "when the fleet is above its target", policies.keep)
	}
	if text != "" && text != policies.terminate && !strings.EqualFold(text, policies.keep) {
		policy.OneOf(policies.keep, policies.terminate)
	}

	strategy := maintenance.Get("CapacityRebalance", replacement)
	if strings.EqualFold(strategy.Text(), "launch-before-terminate") {
		c.refuse(strategy, replacement, "a fixed time after it replaces them", "launch")
	}
	if strategy.Text() != "" {
		strategy.OneOf("launch", "launch-before-terminate")
	}
}

func (c Context) checkInterruption(behavior decode.Value) {
	if text := behavior.Text(); !c.Now.IsZero() && (text == "stop" || text == "hibernate") {
		c.refuse(behavior, interruption, "that are stopped when their fleet is cancelled", "terminate")
	}
}

func (c Context) refuse(option decode.Value, name, when, safe string) {
	if !slices.Contains(c.Acknowledged, name) {
		option.Faultf("lets AWS terminate undrained instances %s; set it to %s, or add %s to the spec's acknowledge list", when, safe, name)
	}
}
