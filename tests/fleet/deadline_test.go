package fleet

import (
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/rig"
	"github.com/interlock-ops/interlock/tests/testbed"
)

const deadlineGroups, deadlineJobs, deadlineWorkers = "/api/groups", "/api/jobs?States=Active", "/api/slaves?Data=infosettings"

// webService is the replies of a stand-in for Deadline's, by request.
type webService map[string]string

var quietFarm = webService{deadlineGroups: `["none", "render", "comp"]`, deadlineJobs: `[]`, deadlineWorkers: `[]`}

func (w webService) with(request, reply string) *webService {
	changed := maps.Clone(w)
	changed[request] = reply
	return &changed
}

// startDemand runs the example endpoint, and returns its URL and the farm that it reads.
func startDemand(t *testing.T, flags ...string) (string, *atomic.Pointer[webService]) {
	t.Helper()
	farm := new(atomic.Pointer[webService])
	farm.Store(&quietFarm)
	deadline := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		reply := (*farm.Load())[request.RequestURI]
		if reply == "" {
			w.WriteHeader(http.StatusInternalServerError)
		}
		_, _ = io.WriteString(w, reply)
	}))
	t.Cleanup(deadline.Close)
	script, err := filepath.Abs("../../examples/deadline/demand.py")
	require.NoError(t, err)
	port := testbed.FreePort(t)
	testbed.Start(t, testbed.Env(t), port, testbed.Program(t, "python3"), append([]string{script, deadline.URL, "--port", port}, flags...)...)
	return "http://127.0.0.1:" + port + "/demand", farm
}

func TestTheDeadlineEndpoint(t *testing.T) {
	t.Parallel()
	url, farm := startDemand(t, "--group", "Ren*, comp", "--not-ec2", "rack-*")
	get := func(replies *webService) (int, string) {
		farm.Store(replies)
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
		require.NoError(t, err)
		response, err := http.DefaultClient.Do(request)
		require.NoError(t, err)
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		require.NoError(t, err)
		return response.StatusCode, string(body)
	}
	type group struct {
		Work int
		Busy []string
	}
	type demand struct {
		Time   time.Time
		Groups map[string]group
	}

	asked := time.Now().Truncate(time.Microsecond)
	_, body := get(quietFarm.with(deadlineJobs, `[
		{"Props": {"Grp": "render"}, "QueuedChunks": 9, "RenderingChunks": 2}, {"Props": {"Grp": "render"}, "QueuedChunks": -1, "RenderingChunks": 1},
		{"Props": {"Grp": "comp"}, "QueuedChunks": 0, "RenderingChunks": 1}]`).with(deadlineWorkers, `[
		{"Info": {"Name": "ip-10-0-0-1", "Stat": 1, "AWSInfo": {"InstanceId": "i-0000000a", "ImageId": "ami-00000000"}}, "Settings": {"Grps": ["render"]}},
		{"Info": {"Name": "I-0000000B-02", "Stat": 8, "AWSInfo": {}}, "Settings": {"Grps": ["render"]}},
		{"Info": {"Name": "i-0000000c", "Stat": 2}, "Settings": {"Grps": ["render"]}},
		{"Info": {"Name": "i-0000000d", "Stat": 0}, "Settings": {"Grps": []}},
		{"Info": {"Name": "rack-7", "Stat": 1}, "Settings": {"Grps": ["render"]}},
		{"Info": {"Name": "ip-10-0-0-2", "Stat": 1}, "Settings": {"Grps": ["comp"]}}]`))
	got := rig.Decode[demand](t, body)
	assert.WithinRange(t, got.Time, asked, time.Now())
	assert.Equal(t, map[string]group{
		"render": {12, []string{"i-0000000a", "i-0000000b", "i-0000000d"}}, "none": {0, []string{"i-0000000d"}}, "comp": {1, nil}, "Ren*, comp": {13, nil},
	}, got.Groups)

	_, body = get(&quietFarm)
	assert.Equal(t, group{0, []string{}}, rig.Decode[demand](t, body).Groups["comp"])

	for request := range quietFarm {
		for _, reply := range []string{"", "Error: the database is away", "null", "{}", "[{}]"} {
			status, _ := get(quietFarm.with(request, reply))
			assert.Equal(t, http.StatusServiceUnavailable, status, "%s answers %q", request, reply)
		}
	}
}

func TestTheDeadlineExampleFollowsItsQueue(t *testing.T) {
	r := rig.New(t)
	r.Cloud.AddTemplateVersion("deadline-worker", sandbox.TemplateData{Image: rig.OldImage})
	url, farm := startDemand(t)
	farm.Store(quietFarm.with(deadlineJobs, `[{"Props": {"Grp": "render"}, "QueuedChunks": 3, "RenderingChunks": 0}]`))
	specs := r.Interlock(0, "import", "deadline", "../../examples/deadline/spot.json", "--region", r.Region, "--demand-url", url).Stdout
	table := r.Expect(0, r.Try(specs, "apply", "-f", "-", "--wait")).Stdout
	assert.Regexp(t, `^FLEET .*\n\S+/comp +Steady +Unverified +0 +0 +0 +0 .*\n\S+/render +Steady +FleetReady +3 +3 +3 +0 +0 +3 +\S+\n$`, table)
	assert.Len(t, r.Cloud.Instances(""), 3)

	farm.Store(&webService{})
	r.Eventually("an unknown demand", func() bool { return r.Status().Size.Sizing == core.SizeHeld })
}
