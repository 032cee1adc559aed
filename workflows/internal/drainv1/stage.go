package drainv1

import "time"

// Stage is a step of the one drain. Stages are stored by name, so that new ones can go between.
type Stage string

// The stages. Package decide says which are due.
const (
	StageAdmit  Stage = "Admit"
	StagePermit Stage = "Permit"
	StageBudget Stage = "Budget"
	StageCount  Stage = "Count"

	StageCordon      Stage = "Cordon"
	StageEvict       Stage = "Evict"
	StageFindHost    Stage = "FindHost"
	StageDrainHost   Stage = "DrainHost"
	StageTasks       Stage = "Tasks"
	StageFindTargets Stage = "FindTargets"
	StageDeregister  Stage = "Deregister"
	StageConnections Stage = "Connections"
	StageSend        Stage = "Send"
	StageCommands    Stage = "Commands"
	StageIdle        Stage = "Idle"

	StageConfirm   Stage = "Confirm"
	StageContinue  Stage = "Continue"
	StageTerminate Stage = "Terminate"
	StageGone      Stage = "Gone"
	StageRestore   Stage = "Restore"
	StageRelease   Stage = "Release"

	StageWatch     Stage = "Watch"
	StageGuard     Stage = "Guard"
	StageJoin      Stage = "Join"
	StageHeartbeat Stage = "Heartbeat"
	StageLaunch    Stage = "Launch"
	StageTellFleet Stage = "TellFleet"
	StageShowHalt  Stage = "ShowHalt"
	StageShowLoss  Stage = "ShowLoss"
)

// Passive reports whether a stage only keeps an eye on things, so that nothing waits for it.
func (s Stage) Passive() bool { return s == StageWatch || s == StageGuard || s == StageJoin }

// StageResult is a stage's verdict on one drain, with what it found out.
type StageResult struct {
	Verdict  Verdict    `json:"verdict"`
	Evidence []Evidence `json:"evidence,omitempty"`
	// Acted is set if the stage changed something, or may have.
	Acted bool `json:"acted,omitempty"`
	// Restored is set if the instance has been put back, and no earlier call can still take it out.
	Restored bool `json:"restored,omitempty"`
	// Cut marks a Met verdict that came about because the host went, and not because its work moved.
	Cut bool `json:"cut,omitempty"`
	// Skip lists later stages that have nothing to do. Undo goes with a Moot verdict, and lists those to repeat.
	Skip []Stage `json:"skip,omitempty"`
	Undo []Stage `json:"undo,omitempty"`
	// Again is when a stage that recurs is next due.
	Again time.Duration `json:"again,omitempty"`

	// These four are set only where they are news.
	Life    Life      `json:"life,omitzero"`
	Vacated time.Time `json:"vacated,omitzero"`
	Rulings []Ruling  `json:"rulings,omitempty"`
	Unsaved []string  `json:"unsaved,omitempty"`

	Place     *Place         `json:"place,omitempty"`
	Node      string         `json:"node,omitempty"`
	Container *ContainerHost `json:"container,omitempty"`
	Targets   []Registration `json:"targets,omitempty"`
	CommandID string         `json:"commandId,omitempty"`
	Script    string         `json:"script,omitempty"`
	// Resend goes with an Undo, for a command that has ended and does not count.
	Resend bool `json:"resend,omitempty"`
}

// Passed reports whether the drain may go on.
func (r StageResult) Passed() bool { return r.Verdict.State == Met }

// StageResults answers a DrainBatch.
type StageResults struct {
	// Results has one for each subject, in order.
	Results []StageResult `json:"results"`
	// Pools are those that the results' places name.
	Pools map[string]Pool `json:"pools,omitempty"`
}
