package drain

import (
	"maps"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/interlock-ops/interlock/internal/observed"
)

// To write to a map that another goroutine ranges over ends the process.
func TestTheInventoryNeverWritesToAListing(t *testing.T) {
	listing := map[string]observed.Instance{"i-1": {ID: "i-1", State: "running"}}
	before := maps.Clone(listing)

	var v inventory
	v.replace(listing)
	v.refresh(map[string]observed.Instance{"i-1": {ID: "i-1", State: "terminated"}})
	v.addNodes([]string{"i-2"}, map[string]observed.Instance{"i-2": {ID: "i-2", State: "running"}})

	assert.Len(t, v.instances, 2)
	assert.Equal(t, before, listing)
}
