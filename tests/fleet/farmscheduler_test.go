package fleet

import (
	"context"
	"encoding/json"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/rig"
)

// farmScheduler stands in for a render manager, and for the artists and the spot market that keep it busy.
// It gives tasks to the sandbox's instances, one for each unit of weight, and serves the demand endpoint.
type farmScheduler struct {
	cloud  *sandbox.Cloud
	region string
	clock  farmClock
	times  timetable
	// told holds the instances that have run their drain commands. The cloud writes it, under its own lock.
	told sync.Map

	// mu is held from choosing an instance until its task is on the books, so the endpoint never misses one.
	mu sync.Mutex
	// Each kind of chance has its own source, so that the jobs do not depend on how many instances there were.
	artists, script, market *rand.Rand
	queues                  map[string]*farmQueue
	// warned holds when each instance that has had a spot warning is taken.
	warned map[string]minutes
	// calm stops new warnings, and down the endpoint.
	calm, down bool
	requeued   int
}

// farmQueue is one group's tasks.
type farmQueue struct {
	waiting, finished []farmTask
	// running is by instance.
	running map[string][]farmTask
}

// farmTask has the times of its latest attempt.
type farmTask struct{ length, submitted, started minutes }

func newFarmScheduler(r *rig.Rig, clock farmClock, times timetable, seed uint64) *farmScheduler {
	s := &farmScheduler{
		cloud: r.Cloud, region: r.Region, clock: clock, times: times, queues: map[string]*farmQueue{}, warned: map[string]minutes{},
		artists: rand.New(rand.NewPCG(seed, 1)), script: rand.New(rand.NewPCG(seed, 2)), market: rand.New(rand.NewPCG(seed, 3)),
	}
	for _, group := range farmGroups {
		s.queues[group.name] = &farmQueue{running: map[string][]farmTask{}}
	}
	r.Cloud.OnCommand(func(command sandbox.Command) sandbox.Result {
		s.told.Store(command.InstanceID, true)
		return sandbox.Result{}
	})
	return s
}

func (s *farmScheduler) lock() (unlock func()) {
	s.mu.Lock()
	return s.mu.Unlock
}

// run plays every minute, at once if it has fallen behind.
func (s *farmScheduler) run(ctx context.Context) {
	for now := s.clock.first; ctx.Err() == nil; now++ {
		s.clock.sleepUntil(now)
		s.play(now)
	}
}

func (s *farmScheduler) play(now minutes) {
	const warningsPerHour = 0.02
	defer s.lock()()
	for _, group := range farmGroups {
		if now < s.times.open.until && s.artists.Float64() < jobsPerHour(now)/float64(hour) {
			s.queues[group.name].submit(drawTasks(s.artists, s.tasksFor(group, s.artists.ExpFloat64())), now)
		}
	}
	for group, instances := range instancesByGroup(s.cloud) {
		queue := s.queues[group]
		for _, instance := range instances {
			if !s.calm && s.market.Float64() < warningsPerHour/float64(hour) {
				s.warn(instance, now)
			}
			s.work(queue, instance, now)
		}
	}
}

// tasksFor sizes a job at some multiple of its group's mean.
func (s *farmScheduler) tasksFor(group farmGroup, multiple float64) int {
	return 1 + int(multiple*s.times.jobSize*float64(group.max))
}

// instancesByGroup returns the instances that nothing has ended, oldest first.
func instancesByGroup(cloud *sandbox.Cloud) map[string][]sandbox.Instance {
	groups := map[string][]sandbox.Instance{}
	for _, instance := range cloud.Instances("") {
		group := groupOf(cloud.Fleet(instance.FleetID))
		groups[group] = append(groups[group], instance)
	}
	return groups
}

func groupOf(fleet sandbox.Fleet) string { return fleet.Tags["interlock:name"] }

func (s *farmScheduler) warn(instance sandbox.Instance, now minutes) {
	const notice = 2
	if _, already := s.warned[instance.ID]; instance.Spot && !already {
		s.warned[instance.ID] = now + notice
		s.cloud.Enqueue(sandbox.SpotWarning(s.region, instance.ID, time.Now()))
	}
}

// work plays one instance's minute. The tasks of one that Interlock terminates are never heard of again.
func (s *farmScheduler) work(queue *farmQueue, instance sandbox.Instance, now minutes) {
	var tasks []farmTask
	for _, task := range queue.running[instance.ID] {
		if now < task.started+task.length {
			tasks = append(tasks, task)
		} else {
			queue.finished = append(queue.finished, task)
		}
	}
	_, told := s.told.Load(instance.ID)
	switch taken, warned := s.warned[instance.ID]; {
	case warned && now >= taken:
		s.cloud.Interrupt(instance.ID)
		s.requeued += len(tasks)
		queue.waiting, tasks = append(tasks, queue.waiting...), nil
	case !told && instance.Passing():
		for len(tasks) < int(instance.Weight) && len(queue.waiting) > 0 && s.cloud.SetBusy(instance.ID, true) {
			queue.waiting[0].started = now
			tasks, queue.waiting = append(tasks, queue.waiting[0]), queue.waiting[1:]
		}
	}
	if queue.running[instance.ID] = tasks; len(tasks) == 0 {
		delete(queue.running, instance.ID)
		s.cloud.SetBusy(instance.ID, false)
	}
}

func (q *farmQueue) submit(tasks job, now minutes) {
	for _, length := range tasks {
		q.waiting = append(q.waiting, farmTask{length: length, submitted: now})
	}
}

func (q *farmQueue) unfinished() int {
	count := len(q.waiting)
	for _, tasks := range q.running {
		count += len(tasks)
	}
	return count
}

// ServeHTTP is the demand endpoint.
func (s *farmScheduler) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	type demand struct {
		Work int      `json:"work"`
		Busy []string `json:"busy"`
	}
	defer s.lock()()
	if s.down {
		http.Error(w, "the repository is down", http.StatusServiceUnavailable)
		return
	}
	groups := map[string]demand{}
	for name, queue := range s.queues {
		// A list that is null would say that it is not known who is busy.
		groups[name] = demand{queue.unfinished(), slices.AppendSeq([]string{}, maps.Keys(queue.running))}
	}
	_ = json.NewEncoder(w).Encode(struct { // It fails only if the client has left.
		Time   time.Time         `json:"time"`
		Groups map[string]demand `json:"groups"`
	}{time.Now(), groups})
}

// rush gives each group a large job, so that what comes next meets work under way.
func (s *farmScheduler) rush() {
	defer s.lock()()
	for _, group := range farmGroups {
		s.queues[group.name].submit(drawTasks(s.script, s.tasksFor(group, 1.5)), s.clock.now())
	}
}

// occupy gives a group a task, if it has none.
func (s *farmScheduler) occupy(group string) {
	defer s.lock()()
	if queue := s.queues[group]; queue.unfinished() == 0 {
		queue.submit(drawTasks(s.script, 1), s.clock.now())
	}
}

// reclaim warns every spot instance of a group.
func (s *farmScheduler) reclaim(group string) {
	defer s.lock()()
	for _, instance := range instancesByGroup(s.cloud)[group] {
		s.warn(instance, s.clock.now())
	}
}

func (s *farmScheduler) setCalm(calm bool) {
	defer s.lock()()
	s.calm = calm
}

func (s *farmScheduler) setDown(down bool) {
	defer s.lock()()
	s.down = down
}

// warnedInstances returns all that have had a warning, and whether any has yet to be taken.
func (s *farmScheduler) warnedInstances() (ids []string, pending bool) {
	defer s.lock()()
	ids = slices.Collect(maps.Keys(s.warned))
	return ids, slices.ContainsFunc(ids, func(id string) bool { return s.cloud.Instance(id).Ending == "" })
}

func (s *farmScheduler) unfinished() (count int) {
	defer s.lock()()
	for _, queue := range s.queues {
		count += queue.unfinished()
	}
	return count
}
