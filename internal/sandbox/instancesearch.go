package sandbox

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

// knownInstance returns an instance as it stood at a time, if EC2 knew it then.
func (c *Cloud) knownInstance(at time.Time, id string) (Instance, bool) {
	instance, found := c.instances.get(at, id)
	forgotten := instance.State == "terminated" && c.options.Linger > 0 && at.Sub(instance.since) >= c.options.Linger
	return instance, found && !forgotten && !instance.AgedOut
}

// namedInstances returns the ids that a request names. One bad id fails them all.
func namedInstances(call request, valid func(id string) bool) ([]string, error) {
	ids := call.texts("InstanceId")
	unknown := slices.DeleteFunc(slices.Clone(ids), valid)
	switch {
	case len(ids) > 0 && call.has("MaxResults"):
		return nil, refuse("InvalidParameterCombination", "The parameter instancesSet cannot be used with the parameter maxResults")
	case len(unknown) == 1:
		return nil, refuse("InvalidInstanceID.NotFound", "The instance ID '%s' does not exist", unknown[0])
	case len(unknown) > 1:
		return nil, refuse("InvalidInstanceID.NotFound", "The instance IDs '%s' do not exist", strings.Join(unknown, ", "))
	}
	return ids, nil
}

// candidates returns the instances that a request may mean, oldest first. Looking them up spares a pass over all.
func (c *Cloud) candidates(named []string, filters []filter) []string {
	if len(named) > 0 {
		return c.instances.inOrder(named)
	}
	for _, filter := range filters {
		switch key, isTag := strings.CutPrefix(filter.name, "tag:"); {
		case len(filter.patterns) > 0:
		case filter.name == "instance-id":
			return c.instances.inOrder(slices.Collect(maps.Keys(filter.values)))
		case isTag && slices.Contains(fleetTags, key):
			var ids []string
			for fleetID := range filter.values {
				ids = append(ids, c.byFleetTag[fleetID]...)
			}
			return c.instances.inOrder(ids)
		}
	}
	return c.instances.ids
}

// findInstances returns the page that a request asks for, of those instances that keep picks. Its token is a place among
// all instances and not among the matches, so one that stops matching between pages makes no other be missed.
func (c *Cloud) findInstances(call request, at time.Time, keep func(Instance) bool, describe func(Instance) facets) (found []Instance, more paging, err error) {
	named, err := namedInstances(call, func(id string) bool {
		// One that has aged out is left out of the reply, and is no error.
		_, existed := c.instances.get(at, id)
		return existed
	})
	if err != nil {
		return nil, more, err
	}
	filters, err := call.filters()
	if err != nil {
		return nil, more, err
	}
	ids, most := c.candidates(named, filters), c.pageSize(call.count("MaxResults"))
	showManaged := len(named) > 0 || call.text("IncludeManagedResources") == "true"
	first, _ := slices.BinarySearchFunc(ids, call.count("NextToken"), func(id string, rank int) int { return c.instances.rank[id] - rank })
	for _, id := range ids[first:] {
		instance, exists := c.knownInstance(at, id)
		if !exists || !keep(instance) || instance.Managed && !showManaged {
			continue
		}
		switch passes, err := passesAll(filters, describe(instance), instance.Tags); {
		case err != nil:
			return nil, more, err
		case passes && len(found) == most:
			return found, paging{strconv.Itoa(c.instances.rank[id])}, nil
		case passes:
			found = append(found, instance)
		}
	}
	return found, more, nil
}
