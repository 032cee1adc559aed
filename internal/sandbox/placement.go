package sandbox

import "time"

// roomy is the CPU and the memory of a host whose capacity was never set.
const roomy = 1 << 24

// SetHostCapacity sets the CPU units and the MiB of memory that a host has for tasks, as if it always had.
func (c *Cloud) SetHostCapacity(instanceID string, cpu, memory int) {
	defer c.lock()()
	host := must(c.ecs.hosts.get(c.now, instanceID))
	host.CPU, host.Memory = cpu, memory
	c.putHost(host)
	c.ecs.hosts.forgetPast(instanceID)
}

// vacancy is what a host has left.
type vacancy struct {
	instanceID         string
	cpu, memory, tasks int
}

func (v *vacancy) take(task Task) {
	v.cpu, v.memory, v.tasks = v.cpu-task.cpu, v.memory-task.memory, v.tasks+1
}

// vacancyOf counts every task that has not stopped, whatever it was told.
func (c *Cloud) vacancyOf(at time.Time, host Host) vacancy {
	v := vacancy{instanceID: host.InstanceID, cpu: host.CPU, memory: host.Memory}
	for _, task := range c.tasksOf(at, host.InstanceID, Task.alive) {
		v.take(task)
	}
	return v
}

func (c *Cloud) connected(at time.Time, host Host) bool {
	instance, _ := c.instances.get(at, host.InstanceID)
	return instance.State == "running" && host.Status != hostInactive && host.Agent.connected()
}

// vacancies are those of the hosts that take tasks.
type vacancies []vacancy

func (c *Cloud) vacanciesIn(cluster string) (all vacancies) {
	open := func(h Host) bool { return h.Status == hostActive && c.connected(c.now, h) }
	for _, host := range c.ecs.hosts.among(c.now, c.ecs.hostsByCluster[cluster], open) {
		all = append(all, c.vacancyOf(c.now, host))
	}
	return all
}

// claim takes room for a task on the host with the fewest tasks, of those where it fits. Fargate needs no host.
func (all vacancies) claim(task Task) (instanceID string, fits bool) {
	if task.fargate {
		return "", true
	}
	var best *vacancy
	for i, v := range all {
		if v.cpu >= task.cpu && v.memory >= task.memory && (best == nil || v.tasks < best.tasks) {
			best = &all[i]
		}
	}
	if best == nil {
		return "", false
	}
	best.take(task)
	return best.instanceID, true
}
