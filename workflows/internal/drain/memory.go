package drain

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/drain"
)

// mostPacked is three quarters of Temporal's limit on a payload.
const mostPacked = 3 << 19

// Memory is what a shard passes from each run to the next.
type Memory struct {
	drain.Shard
	// Unread are orders that a run of the first release had received, and not carried out.
	Unread []drain.Order `json:"unread,omitempty"`
	// Unaudited are the entries that the audit log is not known to have.
	Unaudited []core.AuditEntry `json:"unaudited,omitempty"`
	// Published stands for the listing in the memo. No other is published before QuietUntil.
	Published  string    `json:"published,omitempty"`
	QuietUntil time.Time `json:"quietUntil,omitzero"`
}

// ContinueAsNew returns the error that starts the next run with this memory.
func (m *Memory) ContinueAsNew(ctx workflow.Context) error {
	packed, err := m.pack(workflow.Now(ctx))
	if err != nil {
		return err
	}
	return workflow.NewContinueAsNewError(ctx, core.WorkflowDrainShardV2, packed)
}

// pack returns the memory as gzipped JSON, since a storm's would not otherwise fit in a
// payload. If need be, finished drains make room for open ones, then the oldest events do,
// and last the entries for the audit log, which the worker's log has too.
func (m *Memory) pack(now time.Time) ([]byte, error) {
	finished, events := drain.MostRemembered, drain.MostEvents
	for {
		var packed bytes.Buffer
		packer := gzip.NewWriter(&packed)
		err := errors.Join(json.NewEncoder(packer).Encode(m), packer.Close())
		switch {
		case err != nil || packed.Len() <= mostPacked || events == 0 && len(m.Unaudited) == 0:
			return packed.Bytes(), err
		case events == 0:
			m.Unaudited = m.Unaudited[:len(m.Unaudited)/2]
		case finished > 1:
			finished = max(finished/8, 1)
			m.Forget(now, finished)
		default:
			events /= 8
			for _, d := range m.Drains {
				d.Events = core.LastOf(d.Events, events)
			}
		}
	}
}

func unpack(packed []byte) (*Memory, error) {
	memory := &Memory{Shard: drain.Shard{Pools: map[string]drain.Pool{}}}
	if len(packed) == 0 {
		return memory, nil
	}
	text, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	return memory, json.NewDecoder(text).Decode(memory)
}
