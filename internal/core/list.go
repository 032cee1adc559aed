package core

import "time"

// LastOf returns the last n of a list, or all of a shorter one.
func LastOf[T any](list []T, n int) []T { return list[max(len(list)-n, 0):] }

// Earliest returns the earlier of two times, of which a zero one is never.
func Earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
