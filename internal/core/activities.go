package core

import "time"

// Activity is the name of an activity, with the types of its argument and its result. Workflows
// call it and workers register it by the same constant, so the compiler checks both.
// Running workflows have these names in their histories, so a name never changes.
type Activity[In, Out any] string

// The activities that belong to no kind.
const (
	ExamineAWS        Activity[string, []Check]              = "ExamineAWS"
	ExamineKubernetes Activity[struct{}, []Check]            = "ExamineKubernetes"
	ForwardSpec       Activity[Apply, struct{}]              = "ForwardSpec"
	MirrorStatus      Activity[Wait[Request], Status]        = "MirrorStatus"
	AwaitNotification Activity[Wait[Notified], Notification] = "AwaitNews"
	PostNotification  Activity[Notification, struct{}]       = "PostNews"
	RecordAudit       Activity[[]AuditEntry, struct{}]       = "RecordAudit"
	// SendPause and SendResume pass an operation's control on to the Pause workflow.
	SendPause  Activity[Control, struct{}] = "SendPause"
	SendResume Activity[Control, struct{}] = "SendResume"
	// CheckPause fails as Paused while a pause holds the operation with that id.
	CheckPause Activity[string, struct{}] = "CheckPause"
	// BePresent is the one activity of a Presence workflow.
	BePresent Activity[struct{}, struct{}] = "BePresent"
)

const (
	// PresenceActivityID is the id of that activity.
	PresenceActivityID = "presence"
	// PresenceTimeout is how long after its last heartbeat a worker counts as stopped.
	PresenceTimeout = 35 * time.Second
)
