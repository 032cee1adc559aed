package remote

import (
	"maps"
	"sync"
	"time"

	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/converter"
)

// mostAnswers bounds what is remembered. Forgetting it all costs only one query for each.
const mostAnswers = 4096

// Answers spares the queries, which Temporal Cloud bills, of workflows that have not changed. A workflow's state follows
// from its history, so an answer holds for as long as that has not grown. A nil *Answers remembers nothing.
type Answers struct {
	// MaxAge, if set, has a question asked again all the same, which shows that a worker is still there.
	MaxAge time.Duration

	mu    sync.Mutex
	known map[question]answer
}

type question struct{ workflowID, name, args string }

type answer struct {
	value converter.EncodedValue
	at    time.Time
	of    revision
}

// revision is how far a workflow has come. It is zero while the workflow has something to take in.
type revision struct {
	runID  string
	events int64
}

func revisionOf(described *workflowservice.DescribeWorkflowExecutionResponse) revision {
	if described.GetPendingWorkflowTask() != nil {
		return revision{}
	}
	info := described.GetWorkflowExecutionInfo()
	return revision{info.GetExecution().GetRunId(), info.GetHistoryLength()}
}

// recall returns the answer from a revision, or else asks. The revision has to be read before the call.
func (a *Answers) recall(q question, current revision, ask func() (converter.EncodedValue, error)) (converter.EncodedValue, error) {
	if a == nil || current == (revision{}) {
		return ask()
	}
	a.mu.Lock()
	known := a.known[q]
	a.mu.Unlock()
	if known.of == current && (a.MaxAge == 0 || time.Since(known.at) < a.MaxAge) {
		return known.value, nil
	}

	value, err := ask()
	if err != nil {
		return nil, err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.known == nil || len(a.known) >= mostAnswers {
		a.known = map[question]answer{}
	}
	// A storm's answers are large, and no question about an earlier revision will be asked again.
	maps.DeleteFunc(a.known, func(other question, old answer) bool { return other.workflowID == q.workflowID && old.of != current })
	a.known[q] = answer{value: value, at: time.Now(), of: current}
	return value, nil
}
