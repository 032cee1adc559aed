package intake

import (
	"context"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/drain"
	"github.com/interlock-ops/interlock/internal/metrics"
)

func TestEachNoticeHasItsSeriesBeforeTheFirstArrives(t *testing.T) {
	in := &Intake{Metrics: metrics.New()}
	ended, end := context.WithCancel(t.Context())
	end()
	in.Run(ended)
	scrape := httptest.NewRecorder()
	in.Metrics.Handler().ServeHTTP(scrape, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/metrics", nil))
	page := scrape.Body.String()

	files, err := os.ReadDir("testdata")
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for _, file := range files {
		parsed, _ := parse(core.Message{Body: sample(t, file.Name()), Sent: sent}, time.Hour) // What cannot be read is counted too.
		assert.Contains(t, page, `received_messages_total{message_type="`+parsed.kind+`"} 0`, file.Name())
		for _, notice := range parsed.notices {
			if notice.Cause.Kind != drain.CauseLaunchHook {
				assert.Contains(t, page, `notice_to_cordon_seconds_count{cause="`+string(notice.Cause.Kind)+`"} 0`, file.Name())
				assert.Contains(t, page, `notice_to_empty_seconds_count{cause="`+string(notice.Cause.Kind)+`"} 0`, file.Name())
			}
		}
	}
}
