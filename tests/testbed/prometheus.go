package testbed

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
)

const prometheusConfig = `
global: {scrape_interval: 200ms, scrape_timeout: 200ms, evaluation_interval: 200ms}
rule_files: [rules.yaml]
scrape_configs: [{job_name: test, static_configs: [{targets: [%q]}]}]`

// Prometheus returns the URL of a real server that scrapes one gauge. The gauge is missing while it is negative.
func Prometheus(tb testing.TB, name string, gauge *atomic.Int32, rules string) string {
	tb.Helper()
	program := Program(tb, "prometheus")
	target := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/plain; version=0.0.4")
		if value := gauge.Load(); value >= 0 {
			fmt.Fprintln(w, name, value)
		}
	}))
	tb.Cleanup(target.Close)

	dir, port := tb.TempDir(), FreePort(tb)
	settings := filepath.Join(dir, "prometheus.yaml")
	require.NoError(tb, os.WriteFile(settings, fmt.Appendf(nil, prometheusConfig, target.Listener.Addr().String()), 0o600))
	require.NoError(tb, os.WriteFile(filepath.Join(dir, "rules.yaml"), []byte(rules), 0o600))
	Start(tb, Env(tb), port, program,
		"--config.file="+settings, "--storage.tsdb.path="+filepath.Join(dir, "data"), "--web.listen-address=127.0.0.1:"+port)
	return "http://127.0.0.1:" + port
}
