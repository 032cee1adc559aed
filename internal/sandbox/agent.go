package sandbox

import (
	"cmp"
	"time"
)

// SetAgent sets the ping status of an instance's SSM agent, whatever its image: Online,
// ConnectionLost, or "" if it has not registered. The first status given to an
// instance is part of the scene, which no read misses.
func (c *Cloud) SetAgent(instanceID, ping string) {
	defer c.lock()()
	if c.ssm.pings.put(c.now, instanceID, ping) {
		c.ssm.pings.backdate(instanceID)
	}
}

// ping is "" for an instance that SSM does not know.
func (c *Cloud) ping(at time.Time, instance Instance) string {
	switch ping, isSet := c.ssm.pings.get(at, instance.ID); {
	case instance.State != "running":
		return ""
	case isSet:
		return ping
	case c.images[instance.Image].NoAgent:
		return ""
	}
	return "Online"
}

type describeAgentsInput struct {
	Filters []struct {
		Key    string
		Values []string
	}
	NextToken  string
	MaxResults int
}

type agentJSON struct {
	InstanceID               string `json:"InstanceId"`
	PingStatus, PlatformType string
}

func (c *Cloud) describeAgents(_ request, in describeAgentsInput) (any, error) {
	const minResults, defaultResults, maxResults, maxValues = 5, 10, 50, 100
	most := cmp.Or(in.MaxResults, defaultResults)
	if most < minResults || most > maxResults {
		return nil, outOfRange("maxResults", minResults, maxResults)
	}
	at, ids := c.readTime(), c.instances.ids
	for _, filter := range in.Filters {
		if filter.Key != "InstanceIds" {
			return nil, refuse("InvalidFilterKey", "The sandbox does not simulate the filter %q", filter.Key)
		}
		if ids = filter.Values; len(ids) > maxValues {
			return nil, tooLong("ValidationException", "filters.1.member.values", maxValues)
		}
	}
	registered := c.instances.named(at, ids, func(i Instance) bool { return c.ping(at, i) != "" })
	items, more := pageFrom(c, in.NextToken, most, registered, func(i Instance) agentJSON {
		if c.images[i.Image].Windows {
			return agentJSON{i.ID, c.ping(at, i), "Windows"}
		}
		return agentJSON{i.ID, c.ping(at, i), "Linux"}
	})
	return struct {
		InstanceInformationList []agentJSON
		paging
	}{items, more}, nil
}
