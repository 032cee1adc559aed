package drainv1

// stage is how one of the drain's steps is run. Package decide says when.
type stage struct {
	activity string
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

func stageOf(name Stage) stage {
	return map[Stage]stage{
		StageAdmit:  {activity: "AdmitDrains"},
		StagePermit: {activity: "PermitDrains"},
		StageBudget: {activity: "AwaitBudget", meddles: true},
		StageCount:  {activity: "CountAgainstBudget", acts: true},

		StageCordon:      {activity: "CordonNodes", acts: true, touches: true},
		StageEvict:       {activity: "EvictPods", meddles: true},
		StageFindHost:    {activity: "FindContainerHosts"},
		StageDrainHost:   {activity: "DrainContainerHosts", acts: true, touches: true},
		StageTasks:       {activity: "AwaitTasks"},
		StageFindTargets: {activity: "FindTargets"},
		StageDeregister:  {activity: "DeregisterTargets", acts: true, touches: true},
		StageConnections: {activity: "AwaitConnections"},
		StageSend:        {activity: "SendDrainCommands", acts: true, touches: true},
		StageCommands:    {activity: "AwaitDrainCommands", slow: true},
		StageIdle:        {activity: "AwaitIdle"},

		StageConfirm:   {activity: "ConfirmEmpty", once: true},
		StageContinue:  {activity: "ContinueTerminations", acts: true, slow: true},
		StageTerminate: {activity: "TerminateDrained", acts: true, touches: true},
		StageGone:      {activity: "AwaitDeparture"},
		StageRestore:   {activity: "RestoreInstances", acts: true},
		StageRelease:   {activity: "ReleaseBudget", acts: true},

		StageWatch:     {activity: "WatchInstances"},
		StageGuard:     {activity: "GuardNodes"},
		StageJoin:      {activity: "WatchJoins"},
		StageHeartbeat: {activity: "HeartbeatHooks", once: true, slow: true},
		StageLaunch:    {activity: "ContinueLaunches", meddles: true, slow: true},
		StageTellFleet: {activity: "TellFleets", once: true},
		StageShowHalt:  {activity: "ShowDrains", once: true},
		StageShowLoss:  {activity: "ShowDrains", once: true},
	}[name]
}
