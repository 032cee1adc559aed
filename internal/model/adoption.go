package model

// AdoptFleet asks for a fleet to be tagged as an operation's own.
type AdoptFleet struct {
	FleetRef
	// Token is for a fleet that has none.
	Token string `json:"token"`
	// Request is the spec's, which the fleet may turn out to run. It is empty if the fleet is only to be drained.
	Request FleetRequest `json:"request,omitzero"`
}

// NamedFleet asks what to make of the fleet that a spec's adoptFleet names.
type NamedFleet struct {
	FleetRef
	Record FleetRecord `json:"record"`
	// Pins are the spec's.
	Pins *Pins `json:"pins,omitempty"`
}
