// Package drainv1 is the drain shard of the first release, frozen. Running shards are users'
// stored data, and this is their migration: it replays an open run, and at the first new decision
// hands the run's state to the present shard. It starts no activity and takes no order itself.
//
// It has its own copy of the rules and the types, so that nothing outside can change what it
// replays. Only handover.go and convert.go know the present ones, and only they may be edited.
package drainv1
