package endpoint

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/interlock-ops/interlock/activities/internal/poll"
	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/observed"
)

const maxSize = 16 << 20

// Reader reads demand. One reply has every group, so all the fleets of an endpoint share it. Its zero value is ready for use.
type Reader struct {
	// replies holds a *poll.Shared[reply] for each URL.
	replies sync.Map
}

// reply leaves each group as text, so that a fault in one is that group's alone.
type reply struct {
	Time   time.Time                  `json:"time"`
	Groups map[string]json.RawMessage `json:"groups"`
}

// Group returns one group's demand from a reply that was asked for at since or later.
// Its error is a *core.Problem, which never quotes the reply: the URL may be anything's.
func (r *Reader) Group(ctx context.Context, url, name string, since time.Time) (observed.DemandReading, error) {
	shared, _ := r.replies.LoadOrStore(url, &poll.Shared[reply]{Read: func(ctx context.Context) (reply, error) { return get(ctx, url) }})
	all, asked, err := shared.(*poll.Shared[reply]).Since(ctx, since)
	if err != nil {
		return observed.DemandReading{}, err
	}
	var group struct {
		Work *float64 `json:"work"`
		Busy []string `json:"busy"`
	}
	switch text, listed := all.Groups[name]; {
	case !listed:
		return observed.DemandReading{}, unusable("the reply does not list the group")
	case json.Unmarshal(text, &group) != nil || group.Work == nil:
		return observed.DemandReading{}, unusable("its work must be a number, and its busy a list of instance ids")
	}
	reading := observed.DemandReading{Work: *group.Work, UnderWay: *group.Work > 0, At: cmp.Or(all.Time, asked)}
	if group.Busy != nil {
		reading.Busy = map[string]bool{}
	}
	for _, id := range group.Busy {
		// A host's name would match no instance, and so make a busy one look idle.
		if reading.Busy[id] = true; !config.IsInstanceID(id) {
			return observed.DemandReading{}, unusable("its busy list has something that is no instance id")
		}
	}
	return reading, nil
}

func get(ctx context.Context, url string) (all reply, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return all, unusable("it is no URL")
	}
	request.Header.Set("Accept", "application/json")
	request.Header.Set("Cache-Control", "no-cache")
	response, err := client.Do(request)
	if err != nil {
		return all, unusable(silence(err))
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return all, core.Pendingf(core.DemandUnavailable, "it answers with the status %d", response.StatusCode).Err()
	}
	switch body, err := io.ReadAll(io.LimitReader(response.Body, maxSize+1)); {
	case err != nil:
		return all, unusable(silence(err))
	case len(body) > maxSize:
		return all, unusable("the reply is over 16 MiB")
	case json.Unmarshal(body, &all) != nil:
		return all, unusable("the reply must be a JSON object with groups, and any time in RFC 3339")
	}
	return all, nil
}

func unusable(why string) error { return core.Pendingf(core.DemandUnavailable, "%s", why).Err() }
