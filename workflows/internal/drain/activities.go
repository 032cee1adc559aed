package drain

import (
	"github.com/interlock-ops/interlock/internal/domain/drain"
)

// activity is how one of the drain's actions is run.
type activity struct {
	run drain.StepActivity
	// summary is for the Web UI, where the instances follow it.
	summary string
}

func activityOf(action drain.Action) activity {
	return map[drain.Action]activity{
		drain.Admit:   {drain.AdmitInstances, "identify"},
		drain.Place:   {drain.PlaceInstances, "read the fleet of"},
		drain.Permit:  {drain.PermitDisruption, "wait for leave to drain"},
		drain.Reserve: {drain.ReserveBudgetSlots, "wait for the budget for"},
		drain.Count:   {drain.CountBudgetSlots, "count against the budget"},

		drain.Find:     {drain.FindInSource, "find"},
		drain.Cordon:   {drain.CordonSource, "stop new work on"},
		drain.Evacuate: {drain.EvacuateSource, "wait for the work to leave"},
		drain.Guard:    {drain.GuardSource, "watch for new work on"},
		drain.Restore:  {drain.RestoreSource, "put back"},

		drain.Verify:           {drain.VerifyEmpty, "verify"},
		drain.CompleteHooks:    {drain.CompleteTerminateHooks, "verify, and complete the hook of"},
		drain.Terminate:        {drain.TerminateEmptyInstances, "verify and terminate"},
		drain.AwaitTermination: {drain.AwaitTerminated, "wait for the end of"},
		drain.Recover:          {drain.AwaitRecovery, "wait for recovery after"},
		drain.Release:          {drain.ReleaseBudgetSlots, "release the budget of"},

		drain.Watch:       {drain.WatchInstanceStates, "watch"},
		drain.Heartbeat:   {drain.SendHookHeartbeats, "heartbeat the hook of"},
		drain.Launch:      {drain.CompleteLaunchHooks, "wait for the launch of"},
		drain.NotifyFleet: {drain.NotifyFleets, "notify the fleet of"},
		drain.Show:        {drain.OpenDrainOperations, "open an operation for"},
	}[action]
}

// batchSize is the most drains in one activity. It is small for a step that makes a rate-limited call for each.
func batchSize(key drain.Key) int {
	perInstance := key.Source == drain.Commands && key.Action != drain.Cordon
	if perInstance || key.Action == drain.CompleteHooks || key.Action == drain.Heartbeat || key.Action == drain.Launch {
		return 25
	}
	return 200
}

// writesWhileWaiting marks a wait that changes things as it goes, and so is ended when any of its drains no longer wants it.
func writesWhileWaiting(key drain.Key) bool {
	return key.Action == drain.Reserve || key.Action == drain.Launch || key == drain.Key{Action: drain.Evacuate, Source: drain.Kubernetes}
}
