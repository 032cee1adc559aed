package drainv1

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"slices"
	"time"
)

// A finished drain is kept for as long as EC2 may list its instance, unless
// very many more have finished.
const (
	remembered     = time.Hour
	mostRemembered = 5000
)

// Memory is what a shard passes from each run to the next.
type Memory struct {
	Region string          `json:"region"`
	Drains []*Drain        `json:"drains,omitempty"`
	Pools  map[string]Pool `json:"pools"`
	// Clock is the latest tick.
	Clock time.Time `json:"clock"`
}

func unpack(p []byte) (*Memory, error) {
	memory := &Memory{Pools: map[string]Pool{}}
	if len(p) == 0 {
		return memory, nil
	}
	text, err := gzip.NewReader(bytes.NewReader(p))
	if err != nil {
		return nil, err
	}
	return memory, json.NewDecoder(text).Decode(memory)
}

// forget drops the drains that are long finished or too many, and the pools that none is left in.
func (s *shard) forget(now time.Time, most int) {
	var ends []time.Time
	for _, d := range s.Drains {
		if !d.Ended.IsZero() {
			ends = append(ends, d.Ended)
		}
	}
	cutoff := now.Add(-remembered)
	if len(ends) > most {
		slices.SortFunc(ends, time.Time.Compare)
		cutoff = ends[len(ends)-most]
	}
	pools := map[string]Pool{}
	s.Drains = slices.DeleteFunc(s.Drains, func(d *Drain) bool {
		if !d.Ended.IsZero() && d.Ended.Before(cutoff) {
			delete(s.byID, d.InstanceID)
			return true
		}
		if d.Ended.IsZero() {
			d.CopyPools(pools, s.Pools)
		}
		return false
	})
	s.Pools = pools
}

// learnPool takes a pool's policy from an admission, unless a fleet that is shedding instances has given it.
func (s *shard) learnPool(id string, found map[string]Pool) {
	if pool, read := found[id]; read && s.Pools[id].Size == 0 {
		s.Pools[id] = pool
	}
}
