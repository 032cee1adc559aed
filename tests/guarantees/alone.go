package guarantees

import (
	"fmt"

	"github.com/interlock-ops/interlock/internal/sandbox"
)

// contested names the resource that a change needs to itself, or is "". An instance may be
// probed, migrated and have its tasks killed while it serves, so only its way out counts.
func (w *world) contested(change sandbox.Change) string {
	switch {
	case change.Caller == "":
		return ""
	case change.Fleet != nil:
		return change.Fleet.ID
	case change.Service != nil:
		return "the service " + change.Service.Cluster + "/" + change.Service.Name
	case sends(change) != nil:
		if claim := w.ledger.byMarker[sends(change).Comment]; claim != nil {
			return "version " + claim.Version + " of " + claim.migration
		}
	case change.By == "DeregisterContainerInstance", change.By == "LaunchInstances":
	case drains(change.Command), change.Instance != nil, change.Action != nil, change.Host != nil, change.Target != nil:
		return Subject(change)
	}
	return ""
}

func (w *world) trackCaller(change sandbox.Change) {
	if resource := w.contested(change); resource != "" {
		w.callers[resource] = change.Caller
	}
}

// alone: all the calls that change one resource are made for one workflow id, of which Temporal runs one at a time.
func alone(w *world, change sandbox.Change, _ rules) string {
	resource := w.contested(change)
	if earlier := w.callers[resource]; earlier != "" && earlier != change.Caller {
		return fmt.Sprintf("%s was changed for %s, and then by %s for %s", resource, earlier, change.By, change.Caller)
	}
	return ""
}
