package migration

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
)

func TestATaskSucceedsOnlyIfItsContainerExits0ByItself(t *testing.T) {
	open := LedgerEntry{Number: 1, Claim: LedgerClaim{Version: "42", Task: &TaskClaim{Cluster: "prod", Container: "app"}}}
	started := time.Unix(1, 0)
	for name, test := range map[string]struct {
		task   Task
		result RunResult
		reason core.Reason
	}{
		"exit 0":                      {task: Task{Status: "STOPPED", StopCode: stopExited, ExitCode: new(0)}, result: RunSucceeded},
		"exit 1":                      {task: Task{Status: "STOPPED", StopCode: stopExited, ExitCode: new(1)}, result: RunFailed},
		"killed":                      {task: Task{Status: "STOPPED", StopCode: stopRequested, ExitCode: new(137)}, result: RunFailed},
		"no image":                    {task: Task{Status: "STOPPED", StopCode: stopFailedToStart}, result: RunFailed},
		"stopped while it waited":     {task: Task{Status: "STOPPED", StopCode: stopRequested}, result: RunFailed},
		"still stopping":              {task: Task{Status: "DEPROVISIONING", StopCode: stopExited, ExitCode: new(0)}, reason: core.MigrationRunning},
		"exit 0 on a signal":          {task: Task{Status: "STOPPED", StopCode: "SpotInterruption", ExitCode: new(0)}, reason: core.OutcomeUnknown},
		"exit 0 with no stop code":    {task: Task{Status: "STOPPED", ExitCode: new(0)}, reason: core.OutcomeUnknown},
		"only a sidecar's exit code":  {task: Task{Status: "STOPPED", StopCode: stopExited}, reason: core.OutcomeUnknown},
		"stopped and never seen dead": {task: Task{Status: "STOPPED", StopCode: stopRequested, StartedAt: started}, reason: core.OutcomeUnknown},
		"its host died":               {task: Task{Status: "STOPPED", StopCode: "TerminationNotice"}, reason: core.OutcomeUnknown},
	} {
		outcome, verdict := RunOutcome(open, Run{Task: &test.task})
		assert.Equal(t, test.reason, verdict.Reason, name)
		var result RunResult
		if outcome != nil {
			result = outcome.Result
		}
		assert.Equal(t, test.result, result, name)
	}
}

func TestATasksContentIsWhatItRunsAndNotWhere(t *testing.T) {
	contentOf := func(change func(*config.MigrationTask)) string {
		task := config.MigrationTask{Cluster: "prod", Service: "web", Container: "app"}
		task.Command = []string{"migrate", "up"}
		change(&task)
		return Content(config.Script{Task: &task})
	}
	base := contentOf(func(*config.MigrationTask) {})
	assert.Equal(t, "sha256:c5c760d9c9090fb73732738203bbbe8f3046f124d040ad8920e534ac521a25b7", base, "ledgers have it")
	assert.Equal(t, base, contentOf(func(task *config.MigrationTask) { task.Cluster, task.Service = "other", "other" }))
	for name, change := range map[string]func(*config.MigrationTask){
		"container":      func(task *config.MigrationTask) { task.Container = "other" },
		"taskDefinition": func(task *config.MigrationTask) { task.TaskDefinition = "other" },
		"image":          func(task *config.MigrationTask) { task.Image = "other" },
		"command":        func(task *config.MigrationTask) { task.Command = []string{"migrate up"} },
		"environment":    func(task *config.MigrationTask) { task.Environment = map[string]string{"A": ""} },
	} {
		assert.NotEqual(t, base, contentOf(change), name)
	}
}

func TestAClaimsFormatSaysWhetherItIsATasks(t *testing.T) {
	const task = `"task":{"cluster":"prod","definition":"arn","container":"app"}`
	for fields, known := range map[string]bool{
		`"format":1`: true, `"format":2,` + task: true,
		`"format":1,` + task: false, `"format":2`: false, `"format":2,"task":{}`: false, `"format":3,` + task: false,
	} {
		var claim LedgerClaim
		require.NoError(t, json.Unmarshal([]byte(`{"version":"1","marker":"m","timeout":"1h",`+fields+`}`), &claim))
		assert.Equal(t, known, claim.WellFormed(), fields)
	}
}

func TestALogsTailHidesWhatLooksLikeASecret(t *testing.T) {
	for line, want := range map[string]string{
		"dial postgres://app:p@ss@db:5432/app":    "dial postgres://app:[hidden]@db:5432/app",
		"host=db password='a b' PGPASSWORD=c d":   "host=db password=[hidden] PGPASSWORD=[hidden] d",
		`{"api_key": "abc", "n": 1}`:              `{"api_key": [hidden], "n": 1}`,
		"the value from-the-spec":                 "the value [hidden]",
		"\x1b[31munexpected token: FROM, at db:1": "unexpected token: FROM, at db:1",
		"\x1b[36mtoken=\x1b[0mabc n=1":            "token=[hidden] n=1",
		"\x1b[36mtoken\x1b[0m=abc n=1":            "token=[hidden] n=1",
		"a bell\a and an \x1b[2Jerasure":          "a bell and an [2Jerasure",
	} {
		assert.Equal(t, want, LogTail([]string{line}, []string{"from-the-spec"}))
	}
}

func TestALogHidesAValueOfSeveralLines(t *testing.T) {
	values := []string{"first line\n\nsecond line\nthird line\n"}
	for name, lines := range map[string][]string{
		"without its empty lines": {"first line", "second line", "third line", "failed"},
		"without its start":       {"second line", "third line", "failed"},
	} {
		assert.Equal(t, "[hidden] failed", LogTail(lines, values), name)
	}
}
