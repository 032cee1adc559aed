package scaledown

import (
	"slices"
	"time"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/observed"
)

// Retained reports whether an ordinal's claims record that they are to be kept, and the spec has to respect that.
// Only a spec that runs once, and says itself what becomes of claims, is a later choice than the record.
func Retained(spec config.ScaleDown, ordinal observed.Ordinal) bool {
	unattended := spec.Watch || spec.FromAnnotations
	return unattended && slices.ContainsFunc(ordinal.Claims, func(c observed.Claim) bool { return c.Retained })
}

// NextToRetain returns an ordinal whose claims somebody has chosen to keep, and which do not record that yet.
func NextToRetain(spec config.ScaleDown, record Record, set observed.StatefulSet) (observed.Ordinal, bool) {
	// A watcher reads a choice in the set's annotations for itself.
	keepsAll := !spec.FromAnnotations && set.Recipe.Volumes == config.VolumesRetain
	for _, ordinal := range orphans(set) {
		chosen := keepsAll || keptAs(record, ordinal.Number).PassedOver
		if chosen && !recordsRetention(ordinal) && ownClaims(ordinal).State == core.Met {
			return ordinal, true
		}
	}
	return observed.Ordinal{}, false
}

func recordsRetention(ordinal observed.Ordinal) bool {
	return !slices.ContainsFunc(ordinal.Claims, func(c observed.Claim) bool { return !c.Retained })
}

// Reconsider makes an ordinal due again once the reason for keeping its claims has passed.
func Reconsider(record *Record, spec config.ScaleDown, set observed.StatefulSet, now time.Time) {
	record.Kept = slices.DeleteFunc(record.Kept, func(kept KeptOrdinal) bool {
		ordinal := set.Ordinal(kept.Number)
		// A set at 0 is about to be raised again, and nothing tells how far.
		holdIsVoid := !kept.HeldUntil.IsZero() && set.Replicas == 0
		return holdIsVoid || kept.Retained && !Retained(spec, ordinal)
	})
	for i, kept := range record.Kept {
		if !kept.HeldUntil.IsZero() {
			record.Kept[i].HoldOver = !spec.Watch || !now.Before(kept.HeldUntil)
		}
		// From then on it is the annotation that keeps them, which a person may remove.
		if kept.PassedOver && recordsRetention(set.Ordinal(kept.Number)) {
			record.Kept[i].PassedOver, record.Kept[i].Retained = false, Retained(spec, set.Ordinal(kept.Number))
		}
	}
}

// HoldOver reports whether an ordinal was drained, and has then stayed orphaned for the whole hold time.
func HoldOver(record Record, ordinal int) bool { return keptAs(record, ordinal).HoldOver }

// NextHold returns the hold that ends first.
func NextHold(record Record) (next KeptOrdinal, found bool) {
	for _, kept := range record.Kept {
		held := !kept.HeldUntil.IsZero() && !kept.HoldOver
		if held && (!found || kept.HeldUntil.Before(next.HeldUntil)) {
			next, found = kept, true
		}
	}
	return next, found
}

// keptAs returns the zero value for an ordinal that is not kept.
func keptAs(record Record, ordinal int) KeptOrdinal {
	for _, kept := range record.Kept {
		if kept.Number == ordinal {
			return kept
		}
	}
	return KeptOrdinal{}
}
