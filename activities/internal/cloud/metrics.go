package cloud

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch/types"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/observed"
)

// metricQuery is, as JSON, the key of a datapoint.
type metricQuery struct {
	config.Metric
	Within time.Duration
}

// datapoint is a metric's latest, or the error that is that metric's alone.
type datapoint struct {
	value float64
	at    time.Time
	// worked is the time of the latest that is above zero.
	worked time.Time
	err    error
}

// Metric returns a metric's latest datapoint within some time, by a call that all fleets share. To have none is an error, never zero.
func (r *Region) Metric(ctx context.Context, metric config.Metric, within time.Duration, since time.Time) (observed.DemandReading, error) {
	key, err := json.Marshal(metricQuery{metric, within})
	if err != nil {
		return observed.DemandReading{}, err
	}
	points, err := r.datapoints.Since(ctx, []string{string(key)}, since)
	switch point := points[string(key)]; {
	case err != nil:
		return observed.DemandReading{}, err
	case point.err != nil:
		return observed.DemandReading{}, point.err
	case point.at.IsZero():
		return observed.DemandReading{}, core.Pendingf(core.DemandStale, "CloudWatch has no datapoint from the last %s", config.Duration(within)).Err()
	default:
		// The latest minute may lack some of its publishers yet, so the one before it counts too.
		return observed.DemandReading{Work: point.value, UnderWay: point.at.Sub(point.worked) <= time.Minute, At: point.at}, nil
	}
}

func (r *Region) readDatapoints(ctx context.Context, keys []string) (map[string]datapoint, error) {
	const perCall = 500
	points := map[string]datapoint{}
	for key, err := range inGroups(keys, perCall, func(keys []string) error { return r.getMetricData(ctx, keys, points) }) {
		if err != nil {
			points[key] = datapoint{err: err}
		}
	}
	return points, nil
}

func (r *Region) getMetricData(ctx context.Context, keys []string, points map[string]datapoint) error {
	// The end is exclusive, and must not cut off the minute that has begun.
	now := time.Now()
	input := &cloudwatch.GetMetricDataInput{StartTime: aws.Time(now), EndTime: aws.Time(now.Add(time.Minute)), ScanBy: types.ScanByTimestampDescending}
	keyOf := map[string]string{}
	for i, key := range keys {
		var query metricQuery
		if err := json.Unmarshal([]byte(key), &query); err != nil {
			return err
		}
		id := "m" + strconv.Itoa(i)
		keyOf[id], *input.StartTime = key, core.Earliest(*input.StartTime, now.Add(-query.Within))
		input.MetricDataQueries = append(input.MetricDataQueries, types.MetricDataQuery{Id: &id, MetricStat: statOf(query.Metric)})
	}
	results, err := all(ctx, cloudwatch.NewGetMetricDataPaginator(r.watch, input),
		func(page *cloudwatch.GetMetricDataOutput) []types.MetricDataResult { return page.MetricDataResults })
	for _, result := range results {
		key := keyOf[aws.ToString(result.Id)]
		if result.StatusCode != types.StatusCodeComplete && result.StatusCode != types.StatusCodePartialData {
			points[key] = datapoint{err: core.Pendingf(core.AWSUnavailable, "CloudWatch answers %q for it", result.StatusCode).Err()}
			continue
		}
		point := points[key]
		for i, at := range result.Timestamps[:min(len(result.Timestamps), len(result.Values))] {
			if at.After(point.at) {
				point.value, point.at = result.Values[i], at
			}
			if at.After(point.worked) && result.Values[i] > 0 {
				point.worked = at
			}
		}
		points[key] = point
	}
	return err
}

func statOf(metric config.Metric) *types.MetricStat {
	dimensions := convert(slices.Sorted(maps.Keys(metric.Dimensions)), func(name string) types.Dimension {
		return types.Dimension{Name: &name, Value: aws.String(metric.Dimensions[name])}
	})
	return &types.MetricStat{
		Metric: &types.Metric{Namespace: &metric.Namespace, MetricName: &metric.Name, Dimensions: dimensions},
		Period: aws.Int32(int32(time.Minute.Seconds())), Stat: &metric.Statistic,
	}
}
