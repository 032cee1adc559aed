package observed

import (
	"fmt"
)

// QueryResult is what Prometheus answers to an instant query.
type QueryResult struct {
	Samples []Sample
	// Warnings say, among other things, that a store did not answer.
	Warnings []string
}

// Sample is the value of one series. Series is empty for one that has no labels.
type Sample struct {
	Series string
	Value  float64
}

func (s Sample) String() string {
	if s.Series == "" {
		return fmt.Sprint("the value is ", s.Value)
	}
	return fmt.Sprintf("%s is %v", s.Series, s.Value)
}

// Alert is one of Prometheus's active alerts. One that is not firing is pending.
type Alert struct {
	Labels map[string]string
	Firing bool
}

// HTTPReply is the answer to a GET.
type HTTPReply struct {
	Status int
	Body   string
}

// Job is a Kubernetes Job. Name has its namespace.
type Job struct {
	Name             string
	Complete, Failed bool
	// TimedOut is set for one that failed only by running out of time, as when its image cannot be pulled.
	TimedOut bool
}
