package scaledown

import (
	"bufio"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/tests/rig"
)

// stomp is as much of a STOMP 1.0 client as it takes to send and receive text.
type stomp struct {
	t      *testing.T
	frames *bufio.ReadWriter
}

func dialStomp(t *testing.T, host string, headers ...string) *stomp {
	t.Helper()
	connection, err := new(net.Dialer).DialContext(t.Context(), "tcp", net.JoinHostPort(host, "61613"))
	require.NoError(t, err)
	t.Cleanup(func() { _ = connection.Close() })
	require.NoError(t, connection.SetDeadline(time.Now().Add(rig.Timeout)))
	s := &stomp{t, bufio.NewReadWriter(bufio.NewReader(connection), bufio.NewWriter(connection))}
	s.write("CONNECT", "", headers...)
	s.read("CONNECTED")
	return s
}

// write buffers a frame until the next read.
func (s *stomp) write(command, body string, headers ...string) {
	s.t.Helper()
	_, err := s.frames.WriteString(strings.Join(append([]string{command}, headers...), "\n") + "\n\n" + body + "\x00")
	require.NoError(s.t, err)
}

// read requires the next frame to have a command, and returns its body.
func (s *stomp) read(command string) (body string) {
	s.t.Helper()
	require.NoError(s.t, s.frames.Flush())
	frame, err := s.frames.ReadString(0)
	require.NoError(s.t, err)
	head, body, _ := strings.Cut(strings.TrimLeft(frame, "\n"), "\n\n")
	require.True(s.t, strings.HasPrefix(head, command+"\n"), "want %s, got %s", command, frame)
	return strings.TrimSuffix(body, "\x00")
}

// confirm sends a frame, and returns once the broker has acted on it.
func (s *stomp) confirm(command string, headers ...string) {
	s.t.Helper()
	s.write(command, "", append(headers, "receipt:"+command)...)
	s.read("RECEIPT")
}

// store returns once the broker has stored the messages.
func (s *stomp) store(queue string, bodies ...string) {
	s.t.Helper()
	s.write("BEGIN", "", "transaction:store")
	for _, body := range bodies {
		s.write("SEND", body, "destination:/queue/"+queue, "persistent:true", "transaction:store")
	}
	s.confirm("COMMIT", "transaction:store")
}

// consume empties a queue. It sends a last message of its own, so as to know the end without waiting for silence.
func (s *stomp) consume(queue string) (bodies []string) {
	s.t.Helper()
	const last = "the end"
	s.store(queue, last)
	s.write("SUBSCRIBE", "", "destination:/queue/"+queue)
	for body := s.read("MESSAGE"); body != last; body = s.read("MESSAGE") {
		bodies = append(bodies, body)
	}
	return bodies
}
