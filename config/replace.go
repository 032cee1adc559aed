package config

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // A window means the same on every worker, whatever its image holds.

	"github.com/interlock-ops/interlock/config/internal/decode"
)

// Replace says how, and when, a fleet gives way to one that runs a changed request.
type Replace struct {
	// MaxSurge is how far the fleets together may exceed the capacity, and MaxUnavailable how far they may fall
	// short of it. With neither, the whole new fleet comes first.
	MaxSurge       Amount `json:"maxSurge,omitempty"`
	MaxUnavailable Amount `json:"maxUnavailable,omitempty"`
	// Windows, if there are any, are when a replacement may begin, and take instances away.
	Windows []Window `json:"windows,omitempty"`
	// TimeZone is that of the windows, such as Europe/Berlin. The default is UTC.
	TimeZone string `json:"timeZone,omitempty"`
}

// Rolling reports whether the fleet is replaced a part at a time.
func (r Replace) Rolling() bool { return r.MaxSurge != "" || r.MaxUnavailable != "" }

// Limits returns MaxSurge and MaxUnavailable for a capacity. A share of the first rounds up, and of the second
// down, but not so far that nothing could move.
func (r Replace) Limits(capacity int) (surge, unavailable int) {
	surge, unavailable = r.MaxSurge.of(capacity, 99), r.MaxUnavailable.of(capacity, 0)
	if surge == 0 {
		unavailable = max(unavailable, 1)
	}
	return surge, unavailable
}

// Amount is some capacity: a share ("25%") or a count ("3").
type Amount string

var amountPattern = regexp.MustCompile(`^(\d{1,9}|\d{1,2}%|100%)$`)

func (a Amount) isNone() bool { return strings.Trim(string(a), "0%") == "" }

// of adds some hundredths to a share before it rounds down.
func (a Amount) of(capacity, hundredths int) int {
	digits, isShare := strings.CutSuffix(string(a), "%")
	n, _ := strconv.Atoi(digits) // One that is unset is zero.
	if isShare {
		return (capacity*n + hundredths) / 100
	}
	return n
}

// Window is a time that recurs each week.
type Window struct {
	// Days are those on which it opens, from Mon to Sun. Without any, it opens every day.
	Days []string `json:"days,omitempty"`
	// Start is the time of day, such as 22:30.
	Start    string   `json:"start"`
	Duration Duration `json:"duration"`
}

const (
	clockLayout = "15:04"
	daysInWeek  = 7
)

// NextWindow returns when the next window opens. It is zero while one is open, and if there are none.
func (r Replace) NextWindow(now time.Time) (next time.Time, err error) {
	zone, err := time.LoadLocation(r.TimeZone)
	if err != nil {
		return next, err
	}
	year, month, today := now.In(zone).Date()
	for _, window := range r.Windows {
		start, err := time.Parse(clockLayout, window.Start)
		if err != nil {
			return time.Time{}, err
		}
		for day := today - daysInWeek; day <= today+daysInWeek; day++ {
			weekday := time.Date(year, month, day, 0, 0, 0, 0, time.UTC).Format("Mon")
			switch opens := time.Date(year, month, day, start.Hour(), start.Minute(), 0, 0, zone); {
			case len(window.Days) > 0 && !slices.Contains(window.Days, weekday):
			case opens.After(now) && (next.IsZero() || opens.Before(next)):
				next = opens.UTC()
			case !opens.After(now) && now.Sub(opens) < time.Duration(window.Duration):
				return time.Time{}, nil
			}
		}
	}
	return next, nil
}

func (r Replace) check(v decode.Value) {
	for _, amount := range []decode.Value{v.Get("maxSurge"), v.Get("maxUnavailable")} {
		if amount.Present() && !amountPattern.MatchString(amount.Text()) {
			amount.Faultf("must be a count, or a share from 0%% to 100%%, not %.60q", amount.Text())
		}
	}
	if r.Rolling() && r.MaxSurge.isNone() && r.MaxUnavailable.isNone() {
		v.Faultf("could replace nothing: maxSurge or maxUnavailable must be above 0")
	}
	if _, err := time.LoadLocation(r.TimeZone); err != nil || r.TimeZone == "Local" {
		v.Get("timeZone").Faultf("%.60q is not a time zone such as Europe/Berlin", r.TimeZone)
	}
	if len(v.Get("windows").Items()) == 0 {
		forbid(v, "applies only with windows", "timeZone")
	}
	for _, window := range v.Get("windows").Items() {
		checkWindow(window)
	}
}

func checkWindow(v decode.Value) {
	for _, day := range v.Get("days").Items() {
		day.OneOf("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
	}
	if start := v.Get("start"); start.Require() {
		if _, err := time.Parse(clockLayout, start.Text()); err != nil {
			start.Faultf("must be a time of day such as 22:30, not %.60q", start.Text())
		}
	}
	if duration := v.Get("duration"); duration.Require() {
		if length, _ := time.ParseDuration(duration.Text()); length > daysInWeek*24*time.Hour {
			duration.Faultf("must be at most a week")
		}
	}
}
