// Package fleetrequest checks the Spot Fleet and EC2 Fleet requests that people already give the AWS
// CLI. Their shape comes from the SDK's types, so an upgrade of the SDK is all a new option needs.
package fleetrequest

import (
	"strings"
	"time"

	"github.com/interlock-ops/interlock/config/internal/decode"
)

// Context is what the rest of the spec says about its request.
type Context struct {
	// HasCapacity is whether the spec has a capacity, so that the request needs none.
	HasCapacity bool
	// FallsBack is whether the spec may ask for on-demand capacity in place of spot.
	FallsBack bool
	// Acknowledged are the [Hazards] that the author accepts.
	Acknowledged []string
	// Now is zero for a spec that may be a running fleet's, which has to be read as it always was.
	Now time.Time
}

func checkDryRun(dryRun decode.Value) {
	if dryRun.Bool() {
		dryRun.Faultf("would never launch anything; remove it, and preview with interlock plan")
	}
}

func (c Context) checkExpiry(validUntil decode.Value) {
	if !validUntil.Present() || c.Now.IsZero() {
		return
	}
	if expiry := validUntil.Time(); !expiry.IsZero() && expiry.Before(c.Now) {
		validUntil.Faultf("has passed, so the fleet would never launch anything; remove it")
	}
}

func checkType(fleetType decode.Value) {
	switch text := fleetType.Text(); text {
	case "":
	case "request", "instant":
		fleetType.Faultf("must be maintain: AWS neither resizes nor refills a fleet of type %s", text)
	default:
		fleetType.OneOf("maintain")
	}
}

func (c Context) checkCapacity(total decode.Value, markets ...decode.Value) {
	if !total.Present() && !c.HasCapacity {
		total.Faultf("is required, unless the spec sets capacity or demand")
	}
	for _, capacity := range append(markets, total) {
		if capacity.Number() < 0 {
			capacity.Faultf("must not be negative")
		}
	}
}

func checkWeight(launch decode.Value) {
	if weight := launch.Get("WeightedCapacity"); weight.Present() && weight.Number() <= 0 {
		weight.Faultf("must be positive")
	}
}

func checkTemplateConfig(config decode.Value) {
	template := config.Get("LaunchTemplateSpecification")
	id, name := template.Get("LaunchTemplateId").Text(), template.Get("LaunchTemplateName").Text()
	switch {
	case id == "" && name == "":
		template.Faultf("needs a LaunchTemplateId or a LaunchTemplateName")
	case id != "" && name != "":
		template.Faultf("takes a LaunchTemplateId or a LaunchTemplateName, not both")
	}
	for _, override := range config.Get("Overrides").Items() {
		checkWeight(override)
	}
}

// checkTags checks the tags of the fleet itself, which are Interlock's evidence of ownership.
func checkTags(specifications decode.Value, resourceType string) {
	for _, specification := range specifications.Items() {
		if stated := specification.Get("ResourceType"); stated.Text() != resourceType {
			stated.Faultf("must be %s; instances take their tags from what launches them", resourceType)
		}
		for _, tag := range specification.Get("Tags").Items() {
			if key := tag.Get("Key"); key.Require() && strings.HasPrefix(key.Text(), "interlock:") {
				key.Faultf("starts with interlock:, which is reserved for the tags that mark a fleet's owner")
			}
		}
	}
}
