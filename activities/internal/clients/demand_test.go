package clients

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/interlock-ops/interlock/internal/observed"
)

func TestOneEmptyReadOfAQueueIsNoLull(t *testing.T) {
	var l idleQueues
	start := time.Now()
	for _, read := range []struct {
		second     int
		work, want bool
	}{{0, false, false}, {30, false, false}, {60, false, true}, {70, true, false}, {100, false, false}, {130, false, true}, {300, false, false}} {
		reading := observed.DemandReading{UnderWay: read.work, At: start.Add(time.Duration(read.second) * time.Second)}
		assert.Equal(t, read.want, l.lasts("jobs", reading, time.Minute, 30*time.Second), "at %d s", read.second)
	}
}
