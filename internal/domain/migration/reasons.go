package migration

import "github.com/interlock-ops/interlock/internal/core"

// TaskUnconfirmed is the wait for ECS to show a task that it was asked to run.
const TaskUnconfirmed core.Reason = "TaskUnconfirmed"

// ProofTimedOut is that a migration's task has run for longer than its claim allows.
const ProofTimedOut core.Proof = "TimedOut"
