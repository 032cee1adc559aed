package fleet

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/interlock-ops/interlock/internal/core"
)

// object is a JSON object. Requests are hashed as the user wrote them and not
// as SDK structs, so that a new SDK cannot change a hash.
type object = map[string]any

// hashVersion is one way of hashing a resolved request. Fleets carry its output
// in a tag, so a released version is never changed or removed.
type hashVersion struct {
	name string
	sum  func(request Request, resolved ResolvedVersions) (string, error)
}

// hashVersions is newest first.
var hashVersions = []hashVersion{{"v1", sumV1}}

// Hashes returns a request's hash in every version, newest first. A fleet with
// any of them runs this request.
func Hashes(request Request, resolved ResolvedVersions) ([]string, error) {
	return hashes(hashVersions, request, resolved)
}

func hashes(versions []hashVersion, request Request, resolved ResolvedVersions) ([]string, error) {
	all := make([]string, len(versions))
	for i, version := range versions {
		sum, err := version.sum(request, resolved)
		if err != nil {
			return nil, err
		}
		all[i] = version.name + ":" + sum
	}
	return all, nil
}

// Comparable judges whether the members' hashes can be held against the resolved versions.
// One written by a newer release cannot, and says nothing about what has changed.
func Comparable(record Record, resolved *ResolvedVersions) core.Verdict {
	for _, member := range record.Members {
		version, _, versioned := strings.Cut(member.Hash, ":")
		known := slices.ContainsFunc(resolved.Hashes, func(hash string) bool { return strings.HasPrefix(hash, version+":") })
		if versioned && !known && !member.IsCancelled() {
			return core.Blockedf(core.UnknownHashVersion, "%s has the hash %s, from a newer release, so it is not known whether the request has changed",
				member.ID, member.Hash).WithRemedy("Run the newer release of the worker.")
		}
	}
	return core.Metf("")
}

func sumV1(request Request, resolved ResolvedVersions) (string, error) {
	doc, err := pinned(request, resolved)
	if err != nil {
		return "", err
	}
	// These change in place, or are the same for every fleet that Interlock manages.
	for _, key := range []string{"TargetCapacity", "OnDemandTargetCapacity", "Type", "ExcessCapacityTerminationPolicy"} {
		delete(doc, key)
	}
	dropTargets(doc)
	for i, config := range children(doc, "LaunchTemplateConfigs") {
		if image := resolved.Templates[i].Image; image != "" {
			config["ImageId"] = image
		}
	}
	canonical, err := json.Marshal(doc)
	if err != nil {
		return "", fmt.Errorf("write the request: %w", err)
	}
	sum := sha256.Sum256(canonical)
	return hex.EncodeToString(sum[:16]), nil
}

// dropTargets takes the capacities out of an EC2 Fleet's request. The hash v1 depends on just these keys.
func dropTargets(doc object) {
	for _, key := range []string{"TotalTargetCapacity", "OnDemandTargetCapacity", "SpotTargetCapacity"} {
		delete(child(doc, "TargetCapacitySpecification"), key)
	}
}

// Pin returns the request with every moving reference replaced by its resolved version, and without the offers at some places.
func Pin(request Request, resolved ResolvedVersions, skipped ...int) ([]byte, error) {
	doc, err := pinned(request, resolved)
	if err != nil {
		return nil, err
	}
	if len(skipped) > 0 {
		doc["LaunchTemplateConfigs"] = without(children(doc, "LaunchTemplateConfigs"), skipped)
	}
	return json.Marshal(doc)
}

// without drops some overrides, and any config that has lost them all, which would launch its template's own type.
func without(configs []object, skipped []int) (left []object) {
	place := -1
	for _, config := range configs {
		overrides := children(config, "Overrides")
		if len(overrides) == 0 {
			place, left = place+1, append(left, config)
			continue
		}
		var kept []object
		for _, override := range overrides {
			if place++; !slices.Contains(skipped, place) {
				kept = append(kept, override)
			}
		}
		if config["Overrides"] = kept; len(kept) > 0 {
			left = append(left, config)
		}
	}
	return left
}

func pinned(request Request, resolved ResolvedVersions) (object, error) {
	var doc object
	if err := json.Unmarshal(request.JSON(), &doc); err != nil {
		return nil, fmt.Errorf("read the request: %w", err)
	}
	configs := children(doc, "LaunchTemplateConfigs")
	if len(configs) != len(resolved.Templates) {
		return nil, fmt.Errorf("the request has %d launch templates, and %d are pinned", len(configs), len(resolved.Templates))
	}
	for i, config := range configs {
		pin := resolved.Templates[i]
		config["LaunchTemplateSpecification"] = object{"LaunchTemplateId": pin.ID, "Version": strconv.FormatInt(pin.Version, 10)}
	}
	for _, spec := range children(doc, "LaunchSpecifications") {
		if reference, ok := spec["ImageId"].(string); ok && resolved.Images[reference] != "" {
			spec["ImageId"] = resolved.Images[reference]
		}
	}
	return doc, nil
}

func child(parent object, key string) object {
	found, _ := parent[key].(object)
	return found
}

func children(parent object, key string) []object {
	list, _ := parent[key].([]any)
	var found []object
	for _, item := range list {
		if item, ok := item.(object); ok {
			found = append(found, item)
		}
	}
	return found
}
