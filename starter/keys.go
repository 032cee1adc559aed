package starter

import (
	"slices"
	"strings"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/remote"
)

// examineKeys fails if one worker writes what another cannot read.
func examineKeys(workers []string) core.Check {
	check := core.Check{Name: "Encryption keys", Result: core.CheckSkipped, Detail: "no worker encrypts"}
	for _, writer := range workers {
		keys := remote.KeyIDs(writer)
		if len(keys) == 0 {
			continue
		}
		check.Result, check.Detail = core.CheckPassed, "each worker can read what the others write"
		for _, reader := range workers {
			if !slices.Contains(remote.KeyIDs(reader), keys[0]) {
				check.Result = core.CheckFailed
				check.Detail = core.OneLine("the worker " + processOf(reader) + " lacks the key " + keys[0] + ", with which " + processOf(writer) + " encrypts")
				return check
			}
		}
	}
	return check
}

// processOf cuts a worker's identity down to PID@HOST.
func processOf(identity string) string {
	parts := strings.Split(identity, "@")
	return strings.Join(parts[:min(len(parts), 2)], "@")
}
