package starter

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/spf13/cobra"

	"github.com/interlock-ops/interlock/internal/encryption"
)

func (a *app) codecCommand() *cobra.Command {
	var port int
	command := &cobra.Command{
		Use:   "codec",
		Short: "Let the Web UI and the temporal CLI read what is encrypted",
		Long: `Codec serves Temporal's codec protocol on loopback, with the keys in temporal.encryptionKeyFile.
It answers any program on this machine, and of web pages only the Web UI that temporal.ui names.`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return a.codec(command.Context(), port) },
	}
	command.Flags().IntVar(&port, "port", 8234, "its port; 0 picks one")
	return command
}

func (a *app) codec(ctx context.Context, port int) error {
	settings := a.settings.Temporal
	if settings.EncryptionKeyFile == "" {
		return invalidf("temporal.encryptionKeyFile is not set")
	}
	keys, err := encryption.Load(settings.EncryptionKeyFile)
	if err != nil {
		return &exitError{exitInvalid, err}
	}
	ui, err := url.Parse(cmp.Or(settings.UI, fmt.Sprint("http://127.0.0.1:", defaultUIPort)))
	if err != nil {
		return &exitError{exitInvalid, err}
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", fmt.Sprint("127.0.0.1:", port))
	if err != nil {
		return invalidf("cannot use port %d: %w", port, err)
	}
	endpoint := "http://" + listener.Addr().String()
	a.emit(struct {
		Endpoint string `json:"endpoint"`
	}{endpoint}, func() { a.out.linef("The codec endpoint is %s. Stop with Ctrl-C.", endpoint) })
	server := &http.Server{Handler: keys.Handler(ui.Scheme + "://" + ui.Host), ReadHeaderTimeout: 10 * time.Second}
	context.AfterFunc(ctx, func() { _ = server.Close() }) // It can fail only to close the listener.
	return unlessInterrupted(ctx, server.Serve(listener))
}
