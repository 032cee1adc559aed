package intake

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/drain"
)

func FuzzParse(f *testing.F) {
	paths, err := filepath.Glob(filepath.Join("testdata", "*.json"))
	require.NoError(f, err)
	require.NotEmpty(f, paths)
	// The ends of time are too many bytes away for the fuzzer to find soon.
	latest, earliest := strings.NewReplacer("2026-03-10T14:05", "9999-12-31T23:59"), strings.NewReplacer("24 Mar 2026 02", "1 Jan 0000 00")
	for _, path := range paths {
		body := sample(f, filepath.Base(path))
		f.Add(body)
		f.Add(latest.Replace(body))
		f.Add(earliest.Replace(body))
	}

	f.Fuzz(func(t *testing.T, body string) {
		e, err := parse(core.Message{Body: body, Sent: sent}, time.Hour)
		if err != nil {
			require.Contains(t, []event{{kind: "malformed"}, {kind: "unknown"}}, e, "what cannot be read asks for nothing")
			return
		}
		// These go into labels, workflow ids and filters.
		require.Regexp(t, `^[a-z0-9_]+$`, e.kind)
		require.True(t, e.region == "" || config.IsRegion(e.region), e.region)
		require.True(t, e.fleetID == "" || config.IsFleetID(e.fleetID) && len(e.notices) == 0, e.fleetID)
		for _, notice := range e.notices {
			require.True(t, config.IsInstanceID(notice.InstanceID), notice.InstanceID)
			require.False(t, notice.Cause.Admitted || notice.Cause.Terminate || notice.Cause.Ordered(), "a message has no authority: %+v", notice.Cause)
		}

		// The intake tries a batch until Temporal takes it, so one notice that cannot be sent would stop them all.
		signal, err := json.Marshal(e.notices)
		require.NoError(t, err)
		var received []drain.Notice
		require.NoError(t, json.Unmarshal(signal, &received))
		require.Equal(t, e.notices, received)

		var outer struct{ Type string }
		if json.Unmarshal([]byte(body), &outer) == nil && outer.Type != "Notification" && utf8.ValidString(body) {
			throughSNS, err := parse(core.Message{Body: wrapped(t, body), Sent: sent}, time.Hour)
			require.NoError(t, err)
			require.Equal(t, e, throughSNS)
		}
	})
}
