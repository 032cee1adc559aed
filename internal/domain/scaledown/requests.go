package scaledown

import (
	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/observed"
)

// LockRequest is the argument of the steps that are taken under a lock.
type LockRequest struct {
	Spec    config.ScaleDown `json:"spec"`
	Ordinal int              `json:"ordinal"`
	Ticket  observed.Ticket  `json:"ticket"`
	// Recipe and Claims are the digest and the UIDs that the ticket was issued for.
	Recipe string   `json:"recipe"`
	Claims []string `json:"claims"`
	// HoldOver is set if the claims have stayed orphaned for the recipe's hold time.
	HoldOver bool `json:"holdOver,omitempty"`
}

// RetainRequest has an ordinal's claims record that they are to be kept, if they still have these UIDs.
type RetainRequest struct {
	Spec    config.ScaleDown `json:"spec"`
	Ordinal int              `json:"ordinal"`
	Claims  []string         `json:"claims"`
}

// ScaleRequest has a StatefulSet lose or regain one replica, if it is still at this revision.
type ScaleRequest struct {
	Spec config.ScaleDown     `json:"spec"`
	From observed.SetRevision `json:"from"`
}

// LockRef names one lock pod.
type LockRef struct {
	observed.SetName
	Ordinal int    `json:"ordinal"`
	UID     string `json:"uid"`
}

// SetEvent is a Kubernetes Event about a StatefulSet.
type SetEvent struct {
	observed.SetName
	UID     string `json:"uid"`
	Warning bool   `json:"warning,omitempty"`
	Reason  string `json:"reason"`
	Message string `json:"message"`
}
