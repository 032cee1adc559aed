package devserver

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/server/common/log"
	"go.temporal.io/server/common/log/tag"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
)

func TestOnlyAFatalErrorReachesTheTerminal(t *testing.T) {
	t.Chdir(t.TempDir())
	const path = "100%?#.log" // It is no URL.
	var terminal strings.Builder
	opened, err := openLog(path, &terminal)
	require.NoError(t, err)
	logger := log.NewZapLogger(opened.WithOptions(zap.WithFatalHook(zapcore.WriteThenPanic))).With(tag.Service("frontend"))

	logger.Error("A task failed")
	assert.Empty(t, terminal.String())
	assert.Panics(t, func() { logger.Fatal("Failed to listen", tag.Error(errors.New("address already in use"))) })
	assert.Regexp(t, `^Temporal: Failed to listen: .*address already in use.*\n$`, terminal.String())

	written, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Contains(t, string(written), "A task failed")
	assert.Contains(t, string(written), "address already in use")
}

func TestALogThatCannotBeWrittenIsNamed(t *testing.T) {
	folder := t.TempDir()
	_, err := Start(t.Context(), Options{LogFile: folder})
	assert.ErrorContains(t, err, "cannot write Temporal's log: open "+folder)
}
