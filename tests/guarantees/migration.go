package guarantees

import (
	"fmt"
	"maps"
	"slices"

	"github.com/interlock-ops/interlock/internal/sandbox"
)

// readyToMigrate: a migration is sent only to a whole machine, and once the snapshots are taken.
func readyToMigrate(w *world, change sandbox.Change, _ rules) string {
	if !migrates(change.Command) {
		return ""
	}
	id := change.Command.InstanceID
	if !w.instances[id].Passing() {
		return fmt.Sprintf("a migration was sent to %s before it had passed its checks", id)
	}
	for _, volume := range slices.Sorted(maps.Keys(w.volumes[id])) {
		if state := w.volumes[id][volume]; state != "attached" {
			return fmt.Sprintf("a migration was sent to %s while its volume %s was %s", id, volume, state)
		}
	}
	saved := set{}
	for _, snapshot := range w.snapshots {
		saved[snapshot.VolumeID] = saved[snapshot.VolumeID] || snapshot.State == "completed"
	}
	for _, name := range slices.Sorted(maps.Keys(w.snapshots)) {
		if snapshot := w.snapshots[name]; snapshot.State == "pending" || !saved[snapshot.VolumeID] {
			return fmt.Sprintf("a migration was sent to %s while the snapshot %s was %s", id, name, snapshot.State)
		}
	}
	return ""
}

// migratedOnce: each claim is good for one command or task, which runs alone, and never repeats a success.
func migratedOnce(w *world, change sandbox.Change, _ rules) string {
	run := sends(change)
	if run == nil {
		return ""
	}
	marker := run.Comment
	claimed := w.ledger.byMarker[marker]
	switch _, sent := w.ledger.commands[marker]; {
	case sent:
		return fmt.Sprintf("%q was sent twice", marker)
	case claimed == nil:
		return fmt.Sprintf("%q was sent with no claim", marker)
	case claimed.disowned:
		return fmt.Sprintf("%q was sent, though recorded as not run", marker)
	}
	for _, other := range w.ledger.unexcused[claimed.migration] {
		switch command := w.ledger.commands[other.Marker]; {
		case command.Status == "InProgress":
			return fmt.Sprintf("%q was sent while %q ran", marker, other.Marker)
		case succeeded(command) && other.Version == claimed.Version && !other.DryRun && !claimed.DryRun:
			return fmt.Sprintf("version %s of %s was sent after it had succeeded", claimed.Version, claimed.migration)
		}
	}
	return ""
}

// recordedTruly: the ledger only grows, and says what happened unless a person has said otherwise.
func recordedTruly(w *world, change sandbox.Change, _ rules) string {
	if !inLedger(change.Parameter) {
		return ""
	}
	name := change.Parameter.Name
	if indexName.MatchString(name) {
		return w.ledger.indexedTruly(*change.Parameter)
	}
	e, err := readEntry(*change.Parameter)
	switch {
	case change.Parameter.Version > 1:
		return name + " was overwritten"
	case err != nil:
		return fmt.Sprintf("%s is no entry of a ledger: %v", name, err)
	case e.isClaim || e.By != "":
		return ""
	}
	var command sandbox.Command
	if claimed := w.ledger.byAttempt[e.attempt]; claimed != nil {
		command = w.ledger.commands[claimed.Marker]
	}
	switch {
	case e.Result == "succeeded" && !succeeded(command):
		return name + " says succeeded, with no Success invocation"
	case e.Result == "notRun" && command.ID != "":
		return name + " says not run, of a command that was sent"
	}
	return ""
}
