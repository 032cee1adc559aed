package sandbox_test

import (
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/sandbox"
)

var noon = time.Date(2030, time.January, 1, 12, 0, 0, 0, time.UTC)

// queuedIn asks for some statistics of one group's metric, from within the minute after noon until three past.
func queuedIn(group string, statistics ...string) *cloudwatch.GetMetricDataInput {
	in := &cloudwatch.GetMetricDataInput{StartTime: aws.Time(noon.Add(40 * time.Second)), EndTime: aws.Time(noon.Add(3 * time.Minute))}
	for _, statistic := range statistics {
		in.MetricDataQueries = append(in.MetricDataQueries, types.MetricDataQuery{Id: aws.String("m" + statistic), MetricStat: &types.MetricStat{
			Metric: &types.Metric{Namespace: aws.String("Farm"), MetricName: aws.String("Queued"), Dimensions: []types.Dimension{{Name: aws.String("Group"), Value: &group}}},
			Period: aws.Int32(60), Stat: &statistic,
		}})
	}
	return in
}

func metered(t *testing.T) *cloudwatch.Client {
	t.Helper()
	cloud, _ := start(t, sandbox.Options{})
	for second, value := range map[int]float64{-1: 100, 0: 1, 59: 3, 125: 0.5, 180: 100} {
		cloud.PutMetric("Farm", "Queued", map[string]string{"Group": "fx"}, value, noon.Add(time.Duration(second)*time.Second))
	}
	cloud.PutMetric("Farm", "Queued", map[string]string{"Group": "fx", "Pool": "gpu"}, 100, noon)
	return cloudwatch.NewFromConfig(plain(cloud))
}

func TestMetricsAreSummedUpByPeriod(t *testing.T) {
	client := metered(t)
	reply, err := client.GetMetricData(t.Context(), queuedIn("fx", "Maximum", "Minimum", "Average", "Sum"))
	require.NoError(t, err)
	values := map[string][]float64{}
	for _, result := range reply.MetricDataResults {
		values[*result.Id] = result.Values
		require.Len(t, result.Timestamps, 2)
		assert.WithinDuration(t, noon.Add(2*time.Minute), result.Timestamps[0], 0)
		assert.WithinDuration(t, noon, result.Timestamps[1], 0)
	}
	assert.Equal(t, map[string][]float64{"mMaximum": {0.5, 3}, "mMinimum": {0.5, 1}, "mAverage": {0.5, 2}, "mSum": {0.5, 4}}, values)

	reply, err = client.GetMetricData(t.Context(), queuedIn("unknown", "Sum"))
	require.NoError(t, err)
	assert.Empty(t, reply.MetricDataResults[0].Values)
	assert.Equal(t, types.StatusCodeComplete, reply.MetricDataResults[0].StatusCode)
	assert.Equal(t, "ValidationError", codeOf(t, errOf(client.GetMetricData(t.Context(), queuedIn("fx", "Sum", "Sum")))))
}

func TestMetricsComeInPages(t *testing.T) {
	in := queuedIn("fx", "Maximum", "Sum")
	in.ScanBy, in.MaxDatapoints = types.ScanByTimestampAscending, aws.Int32(3)
	var values [][]float64
	for pages := cloudwatch.NewGetMetricDataPaginator(metered(t), in); pages.HasMorePages(); {
		page, err := pages.NextPage(t.Context())
		require.NoError(t, err)
		values = append(values, append(page.MetricDataResults[0].Values, page.MetricDataResults[1].Values...))
		assert.Equal(t, page.NextToken != nil, page.MetricDataResults[1].StatusCode == types.StatusCodePartialData)
	}
	assert.Equal(t, [][]float64{{3, 0.5, 4}, {0.5}}, values)
}
