package model

import "time"

// FleetExport is what a spec needs to know of a live fleet.
type FleetExport struct {
	// FleetName has the name that was asked for, or else the one that the fleet is tagged with.
	FleetName
	// Refusal, if set, is why no operation could adopt the fleet.
	Refusal  string       `json:"refusal,omitempty"`
	NameTag  string       `json:"nameTag,omitempty"`
	Capacity int          `json:"capacity"`
	Request  FleetRequest `json:"request"`
	// Notes tell how the request may differ from the one that Interlock launched the fleet with.
	Notes []string `json:"notes,omitempty"`
}

// KindLeak sets a leak apart from the operations that it is listed with.
const KindLeak = "Leak"

// Leak is a fleet or an instance that carries this owner's tags, and that no open workflow has on record.
type Leak struct {
	// ID is the fleet's or the instance's.
	ID      string `json:"id"`
	Kind    string `json:"kind"`
	Region  string `json:"region"`
	Message string `json:"message"`
	// Since is when it was launched.
	Since time.Time `json:"since"`
	// Adopt and Retire are shell commands. One that cannot be done is empty.
	Adopt  string `json:"adopt"`
	Retire string `json:"retire"`
}

// LeakReport is what a search for leaks found. It is complete only if Unchecked is empty.
type LeakReport struct {
	Regions []string `json:"regions"`
	Leaks   []Leak   `json:"leaks"`
	// Unchecked says what could not be read, and why.
	Unchecked []string `json:"unchecked,omitempty"`
}
