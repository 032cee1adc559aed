package model

// AdoptFleet asks for a fleet to be tagged as an operation's own.
type AdoptFleet struct {
	FleetRef
	// Token is for a fleet that has none.
	Token string `json:"token"`
}
