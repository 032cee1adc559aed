package model

import (
	"cmp"
	"slices"
	"time"
)

// Aim is the size that one of an operation's fleets should have just now.
type Aim struct {
	// Share is its part of the capacity: all of it, except in a replacement.
	Share Target `json:"share"`
	// Needed has to be there and working. Asked is the target for EC2, which also
	// has the spot that on-demand stands in for, and the successors of doomed instances.
	Needed Target `json:"needed"`
	Asked  Target `json:"asked"`
	// Fallback is how much on-demand capacity stands in for spot.
	Fallback int `json:"fallback,omitempty"`
	// ShortSince is since when it has lacked some of ShortOf, which is what was needed then.
	ShortSince time.Time `json:"shortSince,omitzero"`
	ShortOf    Target    `json:"shortOf,omitzero"`
}

// AimAt is the aim of a fleet that has no trouble.
func AimAt(target Target) Aim { return Aim{Share: target, Needed: target, Asked: target} }

// Offer is one of the ways in which a request lets its fleet launch: an override of a launch template.
type Offer struct {
	Weight
	// Zones is empty if it names none.
	Zones []string
}

// Detour keeps a fleet out of spot pools that are best avoided.
type Detour struct {
	// Skipped are the places, among the request's offers, of those left out. Without any, which are is not known.
	Skipped []int      `json:"skipped,omitempty"`
	Marks   []SpotMark `json:"marks,omitempty"`
	// Weights are the whole request's, since EC2 shows only those of the offers that are left.
	Weights []Weight `json:"weights,omitempty"`
}

// Same reports whether two detours, of which a nil one is none, leave out the same offers.
func (d *Detour) Same(other *Detour) bool {
	if d == nil || other == nil {
		return d == other
	}
	return slices.Equal(d.Skipped, other.Skipped)
}

// Skips is Skipped, or nothing for no detour.
func (d *Detour) Skips() []int {
	if d == nil {
		return nil
	}
	return d.Skipped
}

// Or is the detour of a fleet that may be on either of two that differ. It is the Same as neither.
func (d *Detour) Or(other *Detour) *Detour {
	return &Detour{Weights: cmp.Or(other, d).Weights}
}
