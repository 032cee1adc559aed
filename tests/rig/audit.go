package rig

import (
	"slices"
	"strings"

	"github.com/interlock-ops/interlock/internal/core"
)

// Audit returns what `interlock audit` exports with some flags.
func (r *Rig) Audit(flags ...string) (entries []core.AuditEntry) {
	r.Helper()
	for line := range strings.Lines(r.Interlock(0, append([]string{"audit", "-o", "json"}, flags...)...).Stdout) {
		entries = append(entries, Decode[core.AuditEntry](r, line))
	}
	return entries
}

// AwaitEntry waits for the first of those entries whose message has some text.
func (r *Rig) AwaitEntry(part string, flags ...string) (entry core.AuditEntry) {
	r.Helper()
	r.Eventually("an entry of the audit log with "+part, func() bool {
		entries := r.Audit(flags...)
		i := slices.IndexFunc(entries, func(e core.AuditEntry) bool { return strings.Contains(e.Message, part) })
		if i >= 0 {
			entry = entries[i]
		}
		return i >= 0
	})
	return entry
}

// Pause pauses one operation, or with no id all of them.
func (r *Rig) Pause(id ...string) {
	r.Helper()
	r.Interlock(0, append([]string{"pause", "--reason", "an incident"}, id...)...)
}

// Resume pastes the command that the paused operation suggests.
func (r *Rig) Resume() {
	r.Helper()
	r.Shell(r.Suggested(r.Await(core.Waiting, core.Paused).Next, "resume"))
}
