// Package migration has the activities of the Migration kind. The rules are in internal/domain/migration.
package migration

import (
	"go.temporal.io/sdk/worker"

	"github.com/interlock-ops/interlock/activities/internal/clients"
	"github.com/interlock-ops/interlock/internal/domain/migration"
)

// Activities is what one worker's Migration activities share.
type Activities struct{ *clients.Set }

// New makes no call.
func New(set *clients.Set) clients.Kind { return &Activities{set} }

// Register implements clients.Kind.
func (a *Activities) Register(registry worker.ActivityRegistry) {
	clients.Serve(registry, migration.ObserveLedger, a.ObserveLedger)
	clients.Serve(registry, migration.ClaimAndSendRun, a.ClaimAndSendRun)
	clients.Serve(registry, migration.RecordOutcome, a.RecordOutcome)
	clients.Serve(registry, migration.TakeSnapshots, a.TakeSnapshots)
	clients.Serve(registry, migration.AwaitSnapshots, a.AwaitSnapshots)
	clients.Serve(registry, migration.ObserveTaskLedger, a.ObserveLedger)
	clients.Serve(registry, migration.ClaimAndRunTask, a.ClaimAndRunTask)
	clients.Serve(registry, migration.StopTimedOutTask, a.StopTimedOutTask)
	clients.Serve(registry, migration.PreviewTask, a.PreviewTask)
}
