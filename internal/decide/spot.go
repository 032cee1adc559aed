package decide

import (
	"cmp"
	"slices"
	"time"

	"github.com/interlock-ops/interlock/internal/model"
)

// SpotMarks returns the capacity that a drain's spot warnings have marked.
func SpotMarks(d *model.Drain) (marks []model.SpotMark) {
	for _, c := range d.Causes {
		if c.Kind == model.CauseSpot && c.Admitted {
			marks = append(marks, model.SpotMark{Type: d.Place.Type, Zone: d.Place.Zone, Until: c.At.Add(model.SpotUnavailability)})
		}
	}
	return marks
}

// Unavailable returns, in order, the latest mark of each type and zone that holds at a time.
func Unavailable(marks []model.SpotMark, now time.Time) []model.SpotMark {
	marks = slices.DeleteFunc(slices.Clone(marks), func(mark model.SpotMark) bool { return !mark.Until.After(now) })
	slices.SortFunc(marks, func(a, b model.SpotMark) int {
		return cmp.Or(cmp.Compare(a.Type, b.Type), cmp.Compare(a.Zone, b.Zone), b.Until.Compare(a.Until))
	})
	return slices.CompactFunc(marks, func(a, b model.SpotMark) bool { return a.Type == b.Type && a.Zone == b.Zone })
}
