package testbed

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"os"
	"sync/atomic"
	"time"
)

// Stall stops transfers midway, so that a test can strike while one is under way, however fast the machine.
type Stall struct {
	// Release lets all that was held back go on, and ends the stall.
	Release func()

	released context.Context
	limit    int64
	hits     atomic.Int32
}

// StallServices lets each new connection to one of a namespace's Services deliver only so
// many bytes. The rest is held back, and is lost if the client leaves before the release.
func (n *Node) StallServices(namespace string, limit int64) *Stall {
	ns, unlock := n.lock(namespace)
	defer unlock()
	ns.stall = &Stall{limit: limit}
	ns.stall.released, ns.stall.Release = context.WithCancel(ns.ctx)
	return ns.stall
}

// Hits counts the connections that have delivered all that they may.
func (s *Stall) Hits() int { return int(s.hits.Load()) }

// pass returns once what the client sends may flow freely, or with an error if it has left. A nil Stall holds nothing back.
func (s *Stall) pass(server io.Writer, client net.Conn) error {
	if s == nil || s.released.Err() != nil {
		return nil
	}
	if _, err := io.CopyN(server, client, s.limit); err != nil {
		return err
	}
	s.hits.Add(1)

	// Only by reading on can it see the client leave.
	defer context.AfterFunc(s.released, func() { _ = client.SetReadDeadline(time.Now()) })()
	var held bytes.Buffer
	if _, err := held.ReadFrom(client); !errors.Is(err, os.ErrDeadlineExceeded) {
		return errors.Join(io.EOF, err)
	}
	_, err := held.WriteTo(server)
	return errors.Join(err, client.SetReadDeadline(time.Time{}))
}
