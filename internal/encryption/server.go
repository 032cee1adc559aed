package encryption

import (
	"net"
	"net/http"

	"go.temporal.io/sdk/converter"
)

// Handler is a codec server, by which `temporal` and the Web UI at one origin read what is encrypted.
// It asks for no password, so it must listen on loopback. No other web page gets an answer from it.
func (k Keys) Handler(origin string) http.Handler {
	codec := converter.NewPayloadCodecHTTPHandler(k)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// A page can have its own name resolve to loopback, and then sends no foreign origin.
		host, _, _ := net.SplitHostPort(r.Host)
		if from := r.Header.Get("Origin"); from != "" && from != origin || host != "localhost" && !net.ParseIP(host).IsLoopback() {
			http.Error(w, "only the Web UI that temporal.ui names may use this codec", http.StatusForbidden)
			return
		}
		w.Header().Set("Access-Control-Allow-Origin", origin)
		w.Header().Set("Access-Control-Allow-Headers", "Content-Type, X-Namespace")
		if r.Method != http.MethodOptions {
			codec.ServeHTTP(w, r)
		}
	})
}
