package drain

import (
	"fmt"
	"hash/crc32"
)

// Shards is how many workflows share a region's drains. Running shards
// hold instances by it, so it cannot change.
const Shards = 4

// ShardOf returns the shard that owns an instance's drain.
func ShardOf(instanceID string) int {
	return int(crc32.ChecksumIEEE([]byte(instanceID)) % Shards)
}

// ShardID is the id of a shard's workflow.
func ShardID(region string, shard int) string { return fmt.Sprintf("drains/%s/%d", region, shard) }

// BudgetID is the id of the workflow that grants a pool's drains.
func BudgetID(region, pool string) string { return "budget/" + region + "/" + pool }

// The ids of the budgets that are not fleets' start with these.
const (
	PoolOfGroup = "asg/"
	PoolOfECS   = "ecs/"
	PoolOfNodes = "kubernetes"
)
