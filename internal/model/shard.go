package model

import (
	"fmt"
	"hash/crc32"
)

// DrainShards is how many workflows share a region's drains. Running shards
// hold instances by it, so it cannot change.
const DrainShards = 4

// The signal and the queries of a drain shard. One signal carries every order,
// so that they are read in the order sent.
const (
	SignalDrainOrder = "order"
	// QueryDrains takes instance ids, and returns a DrainReport for each that is on record.
	QueryDrains = "drains"
	// QueryFleetDrains takes DrainsQuestions, and returns the FleetDrains for each.
	QueryFleetDrains = "fleetDrains"
	// QueryPoolDrains takes a pool's id, and returns PoolDrains.
	QueryPoolDrains = "poolDrains"
	// QuerySpotTrouble returns SpotTrouble.
	QuerySpotTrouble = "spotTrouble"
)

// ShardOf returns the shard that owns an instance's drain.
func ShardOf(instanceID string) int {
	return int(crc32.ChecksumIEEE([]byte(instanceID)) % DrainShards)
}

// ShardID is the id of a shard's workflow.
func ShardID(region string, shard int) string { return fmt.Sprintf("drains/%s/%d", region, shard) }

// DrainAction is what a DrainOrder asks for.
type DrainAction string

const (
	// DrainSubmit gives instances causes, or newer versions of them.
	DrainSubmit DrainAction = "submit"
	// DrainRecall takes back a fleet's drains that have not touched their instance.
	DrainRecall DrainAction = "recall"
	// DrainAbort takes back all of a fleet's drains, or the named instances' other voluntary causes.
	DrainAbort DrainAction = "abort"
	// DrainResume retries blocked drains, with a waiver if one is given.
	DrainResume DrainAction = "resume"
)

// DrainOrder is a word to the drain shards of a region.
type DrainOrder struct {
	Action DrainAction `json:"action"`
	Region string      `json:"region"`
	// Fleet is the name of the Fleet operation that it comes from, if any.
	Fleet string `json:"fleet,omitempty"`
	// Request, if set, is the key of the one cause that an abort takes back.
	Request string `json:"request,omitempty"`
	// Notices go with a submit, as does the Pool of a fleet. InstanceIDs go with the other actions.
	Notices     []Notice `json:"notices,omitempty"`
	Pool        *Pool    `json:"pool,omitempty"`
	InstanceIDs []string `json:"instanceIds,omitempty"`
	Waiver      *Waiver  `json:"waiver,omitempty"`
}

// Notice is a cause for one instance.
type Notice struct {
	InstanceID string `json:"instanceId"`
	Cause      Cause  `json:"cause"`
}
