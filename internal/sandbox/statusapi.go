package sandbox

import "time"

// checkXML is the outcome of one of an instance's two status checks.
type checkXML struct {
	Status  string      `xml:"status"`
	Details []detailXML `xml:"details>item"`
}

type detailXML struct {
	Name          string     `xml:"name"`
	Status        string     `xml:"status"`
	ImpairedSince *time.Time `xml:"impairedSince"`
}

// checks returns the statuses of the instance's check and the system's.
func (c *Cloud) checks(i Instance) (instance, system string) {
	switch {
	case i.State != "running":
		return "not-applicable", "not-applicable"
	case i.Passing():
		return "ok", "ok"
	case i.Impaired, c.images[i.Image].Impaired:
		return "impaired", "ok"
	}
	return "initializing", "initializing"
}

func (i Instance) checkXML(status string) checkXML {
	detail := detailXML{Name: "reachability", Status: status}
	switch status {
	case "not-applicable":
		return checkXML{Status: status}
	case "ok":
		detail.Status = "passed"
	case "impaired":
		// One that has never passed is impaired since its launch.
		detail.Status, detail.ImpairedSince = "failed", new(i.launched.UTC())
		if i.Impaired {
			detail.ImpairedSince = new(i.impairedSince.UTC())
		}
	}
	return checkXML{status, []detailXML{detail}}
}

func (c *Cloud) describeInstanceStatus(call request) (any, error) {
	all := call.text("IncludeAllInstances") == "true"
	instances, more, err := c.findInstances(call, c.readTime(), func(i Instance) bool { return all || i.State == "running" }, func(i Instance) facets {
		instance, system := c.checks(i)
		return facets{"instance-status.status": instance, "system-status.status": system, "instance-state-name": i.State}
	})
	type status struct {
		ID       string   `xml:"instanceId"`
		State    string   `xml:"instanceState>name"`
		Zone     string   `xml:"availabilityZone"`
		Instance checkXML `xml:"instanceStatus"`
		System   checkXML `xml:"systemStatus"`
	}
	var items []status
	for _, i := range instances {
		instance, system := c.checks(i)
		items = append(items, status{i.ID, i.State, i.Zone, i.checkXML(instance), i.checkXML(system)})
	}
	return struct {
		Items []status `xml:"instanceStatusSet>item"`
		paging
	}{items, more}, err
}
