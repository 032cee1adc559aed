package guarantees

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/interlock-ops/interlock/internal/sandbox"
)

func (w *world) trackNotices(change sandbox.Change) {
	if change.Action != nil {
		w.actions[change.Action.Token] = *change.Action
	}
	var event struct {
		Type   string `json:"detail-type"`
		Detail struct {
			InstanceID string `json:"instance-id"`
		}
	}
	if change.Deleted != nil && json.Unmarshal([]byte(*change.Deleted), &event) == nil && event.Type == "EC2 Spot Instance Interruption Warning" {
		w.warned[event.Detail.InstanceID] = true
	}
}

// kept: a warning that has left the queue was not lost, for its instance has been emptied.
func kept(w *world, terms rules) (details []string) {
	for _, id := range slices.Sorted(maps.Keys(w.warned)) {
		instance := w.instances[id]
		if !instance.Up() || !w.managed(instance, terms) || terms.forgotten(id) {
			continue
		}
		work := w.work(id, terms, func(task) bool { return false })
		if terms.Commands && instance.FleetID != "" && w.commands[id].ID == "" {
			work = "its commands never ran"
		}
		if work != "" {
			details = append(details, fmt.Sprintf("the warning for %s was deleted, and %s", id, work))
		}
	}
	return details
}

// live: nothing that Interlock began, or was asked to hold a hook for, is left half done.
func live(w *world, terms rules) (details []string) {
	for _, token := range slices.Sorted(maps.Keys(w.actions)) {
		action := w.actions[token]
		ours := w.managed(w.instances[action.InstanceID], terms) && !slices.Contains(terms.OtherHooks, action.Hook)
		if ours && action.Result != "CONTINUE" {
			details = append(details, fmt.Sprintf("the hook %s of %s was never completed", action.Hook, action.InstanceID))
		}
	}
	for _, id := range slices.Sorted(maps.Keys(w.instances)) {
		if detail := w.stranded(w.instances[id], terms); detail != "" {
			details = append(details, detail)
		}
	}
	return slices.Concat(details, w.ledger.unsettled(), w.leftChanged(terms))
}

func (w *world) stranded(instance sandbox.Instance, terms rules) string {
	id, fleet := instance.ID, w.fleets[instance.FleetID]
	if !instance.Up() || terms.forced[id] || slices.Contains(terms.Held, id) || terms.forgotten(id) {
		return ""
	}
	if !fleet.Live() && fleet.Tags["interlock:retired"] != "" {
		return fmt.Sprintf("%s is left running in %s, which was retired", id, fleet.ID)
	}
	_, vouchedFor := terms.Recovered[id]
	for how := range w.disruptions[id] {
		// An abort cannot undo commands.
		if !how.commands || !terms.named[id] && !vouchedFor {
			return id + " is left running, and out of service"
		}
	}
	return ""
}
