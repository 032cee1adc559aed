package sandbox

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/aws/smithy-go/encoding/cbor"
)

type metricDataInput struct {
	MetricDataQueries  []metricQuery
	StartTime, EndTime time.Time
	ScanBy, NextToken  string
	MaxDatapoints      int
}

type metricQuery struct {
	ID         string `json:"Id"`
	MetricStat struct {
		Metric struct {
			Namespace, MetricName string
			Dimensions            []struct{ Name, Value string }
		}
		Period int
		Stat   string
	}
}

func (q metricQuery) key() string {
	metric, dimensions := q.MetricStat.Metric, map[string]string{}
	for _, dimension := range metric.Dimensions {
		dimensions[dimension.Name] = dimension.Value
	}
	return metricKey(metric.Namespace, metric.MetricName, dimensions)
}

var queryID = regexp.MustCompile(`^[a-z]\w*$`)

func (in metricDataInput) check() error {
	const maxQueries = 500
	switch {
	case len(in.MetricDataQueries) > maxQueries:
		return tooLong("ValidationException", "metricDataQueries", maxQueries)
	case !in.StartTime.Before(in.EndTime):
		return refuse("ValidationException", "The parameter StartTime must be less than parameter EndTime.")
	}
	seen := map[string]bool{}
	for _, query := range in.MetricDataQueries {
		switch period := query.MetricStat.Period; {
		case seen[query.ID] || !queryID.MatchString(query.ID):
			return refuse("ValidationException", "The id %q is used twice, or does not match %s.", query.ID, queryID)
		case statistics[query.MetricStat.Stat] == nil:
			return refuse("ValidationException", "The sandbox does not simulate expressions, or the statistic %q.", query.MetricStat.Stat)
		case (period <= 0 || period%60 != 0) && !slices.Contains([]int{1, 5, 10, 20, 30}, period):
			return refuse("ValidationException", "The parameter Period must be 1, 5, 10, 20, 30 or a multiple of 60.")
		}
		seen[query.ID] = true
	}
	return nil
}

type metricData struct {
	results []metricResult
	paging
}

// metricResult is partial if a later page has more of its points.
type metricResult struct {
	id, label string
	points    []sample
	partial   bool
}

// getMetricData answers for an unknown metric as for one with no values, as CloudWatch does.
func (c *Cloud) getMetricData(_ request, in metricDataInput) (any, error) {
	const maxPoints = 100_800
	if err := in.check(); err != nil {
		return nil, err
	}
	// Pages count the points of all queries, one query after another.
	from, _ := strconv.Atoi(in.NextToken) // No token is the first page.
	to, before := from+cmp.Or(max(in.MaxDatapoints, 0), maxPoints), 0
	var reply metricData
	for _, query := range in.MetricDataQueries {
		stat := query.MetricStat
		points := aggregate(c.metrics[query.key()], in.StartTime, in.EndTime, time.Duration(stat.Period)*time.Second, statistics[stat.Stat])
		if in.ScanBy != "TimestampAscending" {
			slices.Reverse(points)
		}
		within := func(place int) int { return min(max(place-before, 0), len(points)) }
		reply.results = append(reply.results, metricResult{query.ID, stat.Metric.MetricName, points[within(from):within(to)], within(to) < len(points)})
		before += len(points)
	}
	if to < before {
		reply.NextToken = strconv.Itoa(to)
	}
	return reply, nil
}

func (d metricData) cbor() cbor.Map {
	var results cbor.List
	for _, result := range d.results {
		results = append(results, result.cbor())
	}
	reply := cbor.Map{"MetricDataResults": results}
	if d.NextToken != "" {
		reply["NextToken"] = cbor.String(d.NextToken)
	}
	return reply
}

func (r metricResult) cbor() cbor.Map {
	var times, values cbor.List
	for _, point := range r.points {
		times, values = append(times, cborTime(point.at)), append(values, cbor.Float64(point.value))
	}
	status := cbor.String("Complete")
	if r.partial {
		status = "PartialData"
	}
	return cbor.Map{"Id": cbor.String(r.id), "Label": cbor.String(r.label), "StatusCode": status, "Timestamps": times, "Values": values}
}
