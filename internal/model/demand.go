package model

import "time"

// DemandReading is what a demand source said.
type DemandReading struct {
	// Work counts what waits and what is being done.
	Work float64
	// At is when the source says that this was so.
	At time.Time
	// Busy is nil if the source does not say which instances are. UnderWay then says whether any may be.
	Busy     map[string]bool
	UnderWay bool
}

// Trend is what a fleet remembers of its demand, for as long as demand.idle.
// What held at the latest look is taken to hold until the next.
type Trend struct {
	// Peaks are the capacities that were asked for, each greater and older than the next.
	Peaks []Peak `json:"peaks,omitempty"`
	// Busy has when each instance was last busy, or zero for one that still is.
	Busy map[string]time.Time `json:"busy,omitempty"`
	// Stepped is when the capacity last changed.
	Stepped time.Time `json:"stepped,omitzero"`
}

// Peak is a capacity that demand asked for until some time, which is zero if it still does.
type Peak struct {
	Capacity int       `json:"capacity"`
	Until    time.Time `json:"until,omitzero"`
}
