package devserver

import (
	"fmt"
	"io"
	"os"

	"go.temporal.io/server/common/log"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
)

// openLog writes the server's errors to a file. A fatal one ends the whole process, so it goes to the terminal too.
// The file stays open, since a server that has been stopped may still log.
func openLog(path string, terminal io.Writer) (*zap.Logger, error) {
	entries := zapcore.NewJSONEncoder(log.DefaultZapEncoderConfig)
	if path == "" {
		return zap.New(zapcore.NewCore(entries, zapcore.AddSync(terminal), zap.ErrorLevel)), nil
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return nil, fmt.Errorf("cannot write Temporal's log: %w", err)
	}

	lastWords := zapcore.NewConsoleEncoder(zapcore.EncoderConfig{NameKey: "name", MessageKey: "message", ConsoleSeparator: ": "})
	both := zapcore.NewTee(
		zapcore.NewCore(entries, file, zap.ErrorLevel),
		zapcore.NewCore(lastWords, zapcore.AddSync(terminal), zap.FatalLevel),
	)
	// On a full disk, zap would otherwise complain on the terminal of each entry that it drops.
	return zap.New(both, zap.ErrorOutput(file), zap.AddStacktrace(zap.ErrorLevel)).Named("Temporal"), nil
}
