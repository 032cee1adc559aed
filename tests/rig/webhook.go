package rig

import (
	"encoding/json"
	"net/http"
	"slices"
	"sync"
)

// Chat is a webhook that refuses its first two posts.
type Chat struct {
	mu    sync.Mutex
	Posts int
	texts []string
}

func (c *Chat) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	c.mu.Lock()
	defer c.mu.Unlock()
	var message struct{ Text string }
	if c.Posts++; c.Posts <= 2 || json.NewDecoder(r.Body).Decode(&message) != nil {
		http.Error(w, "busy", http.StatusServiceUnavailable)
		return
	}
	c.texts = append(c.texts, message.Text)
}

// Texts returns what has been posted so far.
func (c *Chat) Texts() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.texts)
}
