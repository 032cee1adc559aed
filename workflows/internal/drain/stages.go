package drain

import (
	"github.com/interlock-ops/interlock/activities"
	"github.com/interlock-ops/interlock/internal/model"
	"github.com/interlock-ops/interlock/workflows/internal/op"
)

// These only name their activities.
var (
	drains  *activities.Drains
	budgets *activities.Budgets
)

// stage is how one of the drain's steps is run. Package decide says when.
type stage struct {
	summary  string
	activity op.Activity[model.Wait[model.DrainBatch], model.StageResults]
	// acts marks a stage that is never cut short, since what follows must know what it did. The others wait.
	acts bool
	// touches marks one that takes the instance out of service.
	touches bool
	// meddles marks a wait that changes things as it goes, and so is ended when any of its drains no longer wants it.
	meddles bool
	// once marks one that neither waits nor has to be waited for, and so is paced by its shard.
	once bool
	// slow marks one that makes a rate-limited call for each instance, and so takes fewer at a time.
	slow bool
}

// The most drains in one activity.
const (
	batchSize     = 200
	slowBatchSize = 25
)

func (s stage) size() int {
	if s.slow {
		return slowBatchSize
	}
	return batchSize
}

func stageOf(name model.Stage) stage {
	return map[model.Stage]stage{
		model.StageAdmit:  {summary: "identify", activity: drains.AdmitDrains},
		model.StagePermit: {summary: "wait for leave to drain", activity: drains.PermitDrains},
		model.StageBudget: {summary: "wait for the budget for", activity: budgets.AwaitBudget, meddles: true},
		model.StageCount:  {summary: "count against the budget", activity: budgets.CountAgainstBudget, acts: true},

		model.StageCordon:      {summary: "cordon", activity: drains.CordonNodes, acts: true, touches: true},
		model.StageEvict:       {summary: "evict the pods of", activity: drains.EvictPods, meddles: true},
		model.StageFindHost:    {summary: "look in ECS for", activity: drains.FindContainerHosts},
		model.StageDrainHost:   {summary: "set DRAINING", activity: drains.DrainContainerHosts, acts: true, touches: true},
		model.StageTasks:       {summary: "wait for the tasks of", activity: drains.AwaitTasks},
		model.StageFindTargets: {summary: "look in target groups for", activity: drains.FindTargets},
		model.StageDeregister:  {summary: "deregister", activity: drains.DeregisterTargets, acts: true, touches: true},
		model.StageConnections: {summary: "wait out the deregistration of", activity: drains.AwaitConnections},
		model.StageSend:        {summary: "send drain.commands to", activity: drains.SendDrainCommands, acts: true, touches: true},
		model.StageCommands:    {summary: "wait for drain.commands on", activity: drains.AwaitDrainCommands, slow: true},
		model.StageIdle:        {summary: "wait for the end of the work of", activity: drains.AwaitIdle},

		model.StageConfirm:   {summary: "confirm as empty", activity: drains.ConfirmEmpty, once: true},
		model.StageContinue:  {summary: "prove, and complete the hook of", activity: drains.ContinueTerminations, acts: true, slow: true},
		model.StageTerminate: {summary: "prove and terminate", activity: drains.TerminateDrained, acts: true, touches: true},
		model.StageGone:      {summary: "wait for the end of", activity: drains.AwaitDeparture},
		model.StageRestore:   {summary: "put back in service", activity: drains.RestoreInstances, acts: true},
		model.StageRelease:   {summary: "release the budget of", activity: budgets.ReleaseBudget, acts: true},

		model.StageWatch:     {summary: "watch", activity: drains.WatchInstances},
		model.StageGuard:     {summary: "watch for late pods on", activity: drains.GuardNodes},
		model.StageJoin:      {summary: "watch for late registrations of", activity: drains.WatchJoins},
		model.StageHeartbeat: {summary: "heartbeat the hook of", activity: drains.HeartbeatHooks, once: true, slow: true},
		model.StageLaunch:    {summary: "wait for the launch of", activity: drains.ContinueLaunches, meddles: true, slow: true},
		model.StageTellFleet: {summary: "tell the fleet of", activity: drains.TellFleets, once: true},
		model.StageShowHalt:  {summary: "show the halt of", activity: drains.ShowDrains, once: true},
		model.StageShowLoss:  {summary: "show the losses of", activity: drains.ShowDrains, once: true},
	}[name]
}
