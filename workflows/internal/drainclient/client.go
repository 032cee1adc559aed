// Package drainclient is how every kind of operation submits, follows, resumes and withdraws drains.
package drainclient

import (
	"encoding/json"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/drain"
	"github.com/interlock-ops/interlock/workflows/internal/op"
)

// Client holds an operation's orders until [Client.Flush] has given them to the shards. It is stored as their list.
type Client struct {
	orders        []drain.Order
	region, fleet string
}

// Bind says, in each run, which region's shards are meant, and for a Fleet operation its name.
func (c *Client) Bind(region, fleet string) { c.region, c.fleet = region, fleet }

// MarshalJSON implements json.Marshaler.
func (c Client) MarshalJSON() ([]byte, error) { return json.Marshal(c.orders) }

// UnmarshalJSON implements json.Unmarshaler.
func (c *Client) UnmarshalJSON(data []byte) error { return json.Unmarshal(data, &c.orders) }

// Submit gives instances causes. A fleet also gives its pool, and any other operation nil.
func (c *Client) Submit(notices []drain.Notice, pool *drain.Pool) {
	c.queue(drain.Order{Action: drain.OrderSubmit, Notices: notices, Pool: pool})
}

// Ensure submits a request that a report does not have, and reports whether
// it did. That is how a shard that was terminated comes to be told again.
func (c *Client) Ensure(instanceID string, request drain.Cause, report drain.Report) (submitted bool) {
	if report.Causes.Any(request.Same) {
		return false
	}
	c.Submit([]drain.Notice{{InstanceID: instanceID, Cause: request}}, nil)
	return true
}

// Resume answers the halts of some drains. The waiver may be nil.
func (c *Client) Resume(instanceIDs []string, waiver *core.Waiver) {
	c.queue(drain.Order{Action: drain.OrderResume, InstanceIDs: instanceIDs, Waiver: waiver})
}

// Withdraw takes back the request with a key, and leaves the instances' other causes.
func (c *Client) Withdraw(key string, instanceIDs ...string) {
	c.queue(drain.Order{Action: drain.OrderAbort, InstanceIDs: instanceIDs, Request: key})
}

// Recall takes back those of a fleet's drains that have not touched their instances.
func (c *Client) Recall(instanceIDs []string) {
	c.queue(drain.Order{Action: drain.OrderRecall, InstanceIDs: instanceIDs})
}

// Abort drops the orders that are unsent, and takes back every voluntary cause of an instance that is no fleet's.
func (c *Client) Abort(instanceID string) {
	c.orders = nil
	c.queue(drain.Order{Action: drain.OrderAbort, InstanceIDs: []string{instanceID}})
}

// AbortFleet takes back all of a fleet's drains, at once.
func (c *Client) AbortFleet(o *op.Op, step string) error {
	_, err := op.Do(o, step, drain.OrderDrains, drain.Order{Action: drain.OrderAbort, Region: c.region, Fleet: c.fleet})
	return err
}

// Pending reports whether there is an order to send.
func (c *Client) Pending() bool { return len(c.orders) > 0 }

// Flush sends the oldest order, which ends the reconcile. It returns nil only if there is none. One that failed keeps its place.
func (c *Client) Flush(o *op.Op, step string) error {
	if !c.Pending() {
		return nil
	}
	order := c.orders[0]
	for i := range order.Notices {
		order.Notices[i].Cause.Requester = o.Requester()
	}
	if _, err := op.Do(o, step, drain.OrderDrains, order); err != nil {
		return err
	}
	c.orders = c.orders[1:]
	return op.ErrAgain
}

func (c *Client) queue(order drain.Order) {
	order.Region, order.Fleet = c.region, c.fleet
	c.orders = append(c.orders, order)
}
