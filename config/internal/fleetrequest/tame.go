package fleetrequest

import (
	"slices"
	"strings"

	"github.com/interlock-ops/interlock/config/internal/decode"
	"github.com/interlock-ops/interlock/config/internal/document"
)

// trackerTag is what Deadline's Resource Tracker knows its fleets by.
const trackerTag = "DeadlineTrackedAWSResource"

// Tame returns a Spot Fleet request without its [Hazards] and its dates, as one of type maintain, and
// tells what it changed. What it cannot read it leaves for [SpotFleet] to find.
func Tame(request *document.Node) (tamed *document.Node, changes []string) {
	const undrained = " is turned off, since it lets AWS terminate undrained instances"
	v := new(decode.Report).Root(request)
	drop := func(option string, unfit bool, change string) {
		if unfit {
			request, changes = request.With(nil, option), append(changes, option+change)
		}
	}
	drop("Type", slices.Contains([]string{"request", "instant"}, v.Get("Type").Text()), " is now maintain, since AWS resizes no other")
	drop(expiration, v.Get(expiration).Bool(), undrained)
	drop(unhealthy, v.Get(unhealthy).Bool(), undrained)
	drop(excessPolicy, slices.Contains([]string{"default", "termination"}, strings.ToLower(v.Get(excessPolicy).Text())), undrained)
	drop(interruption, slices.Contains([]string{"stop", "hibernate"}, v.Get(interruption).Text()), undrained)
	for _, date := range []string{"ValidFrom", "ValidUntil"} {
		drop(date, v.Get(date).Present(), " is dropped, since the fleet runs until it is destroyed")
	}

	const strategies, rebalance = "SpotMaintenanceStrategies", "CapacityRebalance"
	if strings.EqualFold(v.Get(strategies, rebalance, replacement).Text(), "launch-before-terminate") {
		request = request.With(document.Text("launch"), strategies, rebalance, replacement).With(nil, strategies, rebalance, "TerminationDelay")
		changes = append(changes, replacement+" is now launch, since launch-before-terminate lets AWS terminate undrained instances")
	}
	if mentions(request, trackerTag) {
		changes = append(changes, "the tag "+trackerTag+" is kept, by which Deadline's Resource Tracker may terminate undrained instances")
	}
	return request, changes
}

func mentions(node *document.Node, text string) bool {
	return node.Text == text || slices.ContainsFunc(node.Items, func(item *document.Node) bool { return mentions(item, text) }) ||
		slices.ContainsFunc(node.Entries, func(entry document.Entry) bool { return mentions(entry.Value, text) })
}
