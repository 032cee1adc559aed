package testbed

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// serveLogs serves the kubelet's endpoint behind pods/log, and returns where.
func (n *Node) serveLogs() netip.AddrPort {
	routes := http.NewServeMux()
	routes.HandleFunc("GET /containerLogs/{namespace}/{pod}/{container}", n.containerLogs)
	server := &httptest.Server{Listener: reserveAddresses(n.tb), Config: &http.Server{Handler: routes}}
	server.StartTLS()
	n.tb.Cleanup(server.Close)
	return server.Listener.Addr().(*net.TCPAddr).AddrPort()
}

func (n *Node) containerLogs(w http.ResponseWriter, r *http.Request) {
	pod := n.findWorker(r.PathValue("namespace"), r.PathValue("pod"))
	if pod == nil {
		http.NotFound(w, r)
		return
	}
	name := r.PathValue("container")
	text, err := os.ReadFile(pod.logFile(name))
	if err != nil {
		http.Error(w, "container "+strconv.Quote(name)+" is waiting to start", http.StatusBadRequest)
		return
	}
	log := string(text)
	if lines, err := strconv.Atoi(r.FormValue("tailLines")); err == nil {
		log = tail(log, lines)
	}
	if limit, err := strconv.Atoi(r.FormValue("limitBytes")); err == nil {
		log = log[:min(limit, len(log))]
	}
	_, _ = io.WriteString(w, log) // It fails only if the client has left.
}

func showLogs(tb testing.TB, runs []podRun) {
	for _, run := range runs {
		for _, container := range slices.Concat(run.pod.Spec.InitContainers, run.pod.Spec.Containers) {
			if text, _ := os.ReadFile(run.worker.logFile(container.Name)); len(text) > 0 {
				tb.Logf("%s/%s wrote, in the end:\n%s", run.pod.Name, container.Name, tail(string(text), 15))
			}
		}
	}
}

func tail(text string, count int) string {
	lines := slices.Collect(strings.Lines(text))
	return strings.Join(lines[max(len(lines)-count, 0):], "")
}
