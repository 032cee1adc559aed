package core

import "time"

// UnreadableID is the id of the workflow that keeps the unreadable messages of a region's queue.
func UnreadableID(region string) string { return "unreadable/" + region }

// The signal and the query of that workflow.
const (
	SignalUnreadable = "keep"
	QueryUnreadable  = "messages"
)

// Message is one of the interruption queue's.
type Message struct {
	ID, Receipt, Body string
	Sent              time.Time
}

// UnreadableMessage is a message that was put aside.
type UnreadableMessage struct {
	ID    string    `json:"id"`
	Sent  time.Time `json:"sent"`
	Fault string    `json:"fault"`
	// Body may be cut short. Size is that of the whole.
	Body string `json:"body"`
	Size int    `json:"size"`
}

// Unreadable is the count of all such messages, and the latest of them.
type Unreadable struct {
	Count  int                 `json:"count"`
	Latest []UnreadableMessage `json:"latest"`
}
