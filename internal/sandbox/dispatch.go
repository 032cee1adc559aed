package sandbox

import (
	"cmp"
	"slices"
	"time"
)

// dispatch is one SendCommand: a command as it was sent, and every instance that it went to.
type dispatch struct {
	Command
	instanceIDs []string
}

// status sums up the runs on its instances.
func (c *Cloud) status(at time.Time, d dispatch) string {
	seen := map[string]bool{}
	for _, id := range d.instanceIDs {
		command, _ := c.ssm.commands.get(at, d.ID+id)
		seen[command.Status] = true
	}
	if seen["Delayed"] {
		return "InProgress" // Only an invocation can be Delayed.
	}
	for _, status := range []string{"InProgress", "Pending", "Failed", "TimedOut", "Cancelled"} {
		if seen[status] {
			return status
		}
	}
	return "Success"
}

type dispatchJSON struct {
	commandJSON
	InstanceIDs       []string `json:"InstanceIds"`
	RequestedDateTime float64
}

func (c *Cloud) dispatchJSON(at time.Time, d dispatch) dispatchJSON {
	d.Status = c.status(at, d)
	return dispatchJSON{d.json(), d.instanceIDs, epoch(d.sent)}
}

type commandFilter struct{ Key, Value string }

// dispatchTest returns what a filter asks of a command.
func (c *Cloud) dispatchTest(at time.Time, filter commandFilter) (func(dispatch) bool, error) {
	switch bound, err := time.Parse(time.RFC3339, filter.Value); {
	case filter.Key == "InvokedAfter" && err == nil:
		return func(d dispatch) bool { return !d.sent.Before(bound) }, nil
	case filter.Key == "InvokedBefore" && err == nil:
		return func(d dispatch) bool { return d.sent.Before(bound) }, nil
	case filter.Key == "DocumentName":
		return func(d dispatch) bool { return d.Document == filter.Value }, nil
	case filter.Key == "Status":
		return func(d dispatch) bool { return c.status(at, d) == filter.Value }, nil
	case filter.Key == "ExecutionStage":
		return func(d dispatch) bool {
			executing := slices.Contains([]string{"Pending", "InProgress"}, c.status(at, d))
			return executing == (filter.Value == "Executing")
		}, nil
	}
	return nil, refuse("InvalidFilterKey", "The filter %s=%s is not valid.", filter.Key, filter.Value)
}

type listCommandsInput struct {
	CommandID  string `json:"CommandId"`
	InstanceID string `json:"InstanceId"`
	Filters    []commandFilter
	NextToken  string
	MaxResults int
}

func (in listCommandsInput) pageSize() int {
	const maxResults = 50
	return min(cmp.Or(in.MaxResults, maxResults), maxResults)
}

// listed returns the commands in SSM's history that have the ids asked for, newest first.
func (c *Cloud) listed(at time.Time, in listCommandsInput) []dispatch {
	ids := c.ssm.dispatches.ids
	switch {
	case in.CommandID != "":
		ids = []string{in.CommandID}
	case in.InstanceID != "":
		ids = c.ssm.byInstance[in.InstanceID]
	}
	dispatches := c.ssm.dispatches.among(at, ids, func(d dispatch) bool {
		return !c.ssm.forgotten[d.ID] && (in.InstanceID == "" || slices.Contains(d.instanceIDs, in.InstanceID))
	})
	slices.Reverse(dispatches)
	return dispatches
}

func (c *Cloud) listCommands(_ request, in listCommandsInput) (any, error) {
	at := c.readTime()
	dispatches := c.listed(at, in)
	for _, filter := range in.Filters {
		passes, err := c.dispatchTest(at, filter)
		if err != nil {
			return nil, err
		}
		dispatches = slices.DeleteFunc(dispatches, func(d dispatch) bool { return !passes(d) })
	}
	items, more := pageFrom(c, in.NextToken, in.pageSize(), dispatches,
		func(d dispatch) dispatchJSON { return c.dispatchJSON(at, d) })
	return struct {
		Commands []dispatchJSON
		paging
	}{items, more}, nil
}
