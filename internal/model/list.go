package model

// LastOf returns the last n of a list, or all of a shorter one.
func LastOf[T any](list []T, n int) []T { return list[max(len(list)-n, 0):] }
