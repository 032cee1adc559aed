package endpoint

import (
	"context"
	"errors"
	"io"
	"math"
	"net/http"
	"net/url"
	"time"

	"github.com/prometheus/client_golang/api"
	prometheus "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/checks"
	"github.com/interlock-ops/interlock/internal/observed"
)

// Get asks the server's own URL.
func (s Server) Get(ctx context.Context) (observed.HTTPReply, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, s.url, nil)
	if err != nil {
		return observed.HTTPReply{}, noResult("it is no URL")
	}
	response, err := s.client.Do(request)
	if err != nil {
		return observed.HTTPReply{}, noResult(silence(err))
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return observed.HTTPReply{}, noResult(silence(err))
	}
	return observed.HTTPReply{Status: response.StatusCode, Body: string(body)}, nil
}

// Query has a Prometheus server evaluate a query, at its own present time.
func (s Server) Query(ctx context.Context, query string) (observed.QueryResult, error) {
	server, err := s.prometheus()
	if err != nil {
		return observed.QueryResult{}, err
	}
	value, warnings, err := server.Query(ctx, query, time.Time{})
	if err != nil {
		return observed.QueryResult{}, prometheusProblem(err)
	}
	result := observed.QueryResult{Warnings: warnings}
	switch value := value.(type) {
	case *model.Scalar:
		result.Samples = []observed.Sample{{Value: float64(value.Value)}}
	case model.Vector:
		for _, sample := range value {
			result.Samples = append(result.Samples, sampleOf(sample))
		}
	default:
		return result, core.Blockedf(checks.Unknown, "the query must return an instant vector or a scalar").Err()
	}
	return result, nil
}

func sampleOf(sample *model.Sample) observed.Sample {
	converted := observed.Sample{Value: float64(sample.Value)}
	if len(sample.Metric) > 0 {
		converted.Series = sample.Metric.String()
	}
	if sample.Histogram != nil {
		converted.Value = math.NaN() // It has no one value, and would otherwise read as 0.
	}
	return converted
}

// Alerts lists a Prometheus server's active alerts.
func (s Server) Alerts(ctx context.Context) ([]observed.Alert, error) {
	server, err := s.prometheus()
	if err != nil {
		return nil, err
	}
	listed, err := server.Alerts(ctx)
	if err != nil {
		return nil, prometheusProblem(err)
	}
	if listed.Alerts == nil {
		return nil, noResult("its reply has no list of alerts")
	}
	var alerts []observed.Alert
	for _, alert := range listed.Alerts {
		labels := map[string]string{}
		for name, value := range alert.Labels {
			labels[string(name)] = string(value)
		}
		// A state that this release does not know is taken for the worse one.
		quiet := alert.State == prometheus.AlertStatePending || alert.State == prometheus.AlertStateInactive
		alerts = append(alerts, observed.Alert{Labels: labels, Firing: !quiet})
	}
	return alerts, nil
}

func (s Server) prometheus() (prometheus.API, error) {
	connection, err := api.NewClient(api.Config{Address: s.url, Client: s.client})
	if err != nil {
		return nil, noResult("it is no URL")
	}
	return prometheus.NewAPI(connection), nil
}

// prometheusProblem quotes only what Prometheus's API calls an error, since the URL may be anything's.
func prometheusProblem(err error) error {
	answer, answered := errors.AsType[*prometheus.Error](err)
	switch {
	case errors.As(err, new(*url.Error)):
		return noResult(silence(err))
	case !answered || answer.Type == prometheus.ErrBadResponse:
		return noResult("its reply is not one of Prometheus's API")
	case answer.Type == prometheus.ErrBadData:
		return core.Blockedf(checks.Unknown, "Prometheus refuses the query: %s", answer.Msg).Err()
	}
	return noResult("Prometheus answers " + answer.Msg)
}

func noResult(why string) error { return core.Pendingf(checks.Unknown, "%s", why).Err() }
