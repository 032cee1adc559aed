// Package devserver runs the real Temporal server and Web UI inside this
// process. They have no authentication, so they listen on loopback only.
package devserver

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"time"

	"go.temporal.io/server/common/authorization"
	"go.temporal.io/server/common/cluster"
	"go.temporal.io/server/common/config"
	"go.temporal.io/server/common/dynamicconfig"
	"go.temporal.io/server/common/log"
	"go.temporal.io/server/common/membership/static"
	"go.temporal.io/server/common/metrics"
	"go.temporal.io/server/common/primitives"
	"go.temporal.io/server/temporal"
)

const (
	host = "127.0.0.1"
	// These three are stored in the database, and cannot change.
	clusterName      = "active"
	historyShards    = 1
	versionIncrement = 10
)

// Options say where a server keeps its state and listens.
type Options struct {
	// Database is the SQLite file, which is made if it is not there. Without one, the state is kept in memory.
	Database string
	// Port is any free one if 0.
	Port       int
	Namespace  string
	Attributes []string
	// LogFile takes the server's own errors, most of which are its own business. Without one, they go to standard error.
	LogFile string
	// RunLength, if set, is the number of events after which a workflow is told to continue as new.
	RunLength int
}

// Server is a running Temporal server.
type Server struct {
	// Address is where clients connect.
	Address string
	server  temporal.Server
}

// Start returns once the server takes connections.
func Start(ctx context.Context, options Options) (*Server, error) {
	if err := (&disk{database: options.Database}).check(); err != nil {
		return nil, err
	}
	database, err := openDatabase(ctx, options.Database)
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", cmp.Or(options.Database, "a database in memory"), err)
	}
	return StartOn(ctx, database, historyShards, options)
}

// StartOn is Start for any database that has Temporal's schemas.
func StartOn(ctx context.Context, database *config.SQL, shards int32, options Options) (*Server, error) {
	ports, err := claimPorts(ctx, options.Port, 0, 0, 0)
	if err != nil {
		return nil, err
	}
	logger, err := openLog(options.LogFile, os.Stderr)
	if err != nil {
		return nil, err
	}
	if err := createNamespace(database, options); err != nil {
		return nil, fmt.Errorf("open %s: %w", cmp.Or(options.Database, "the database"), err)
	}

	services, hosts := map[string]config.Service{}, map[primitives.ServiceName]static.Hosts{}
	for i, name := range []primitives.ServiceName{primitives.FrontendService, primitives.HistoryService, primitives.MatchingService, primitives.WorkerService} {
		services[string(name)] = config.Service{RPC: config.RPC{GRPCPort: ports[i], BindOnIP: host}}
		hosts[name] = static.SingleLocalHost(address(ports[i]))
	}
	s, storage := &Server{Address: address(ports[0])}, &disk{database: options.Database}
	s.server, err = temporal.NewServer(
		temporal.WithConfig(serverConfig(s.Address, database, shards, services)),
		temporal.ForServices(temporal.DefaultServices),
		temporal.WithStaticHosts(hosts),
		temporal.WithLogger(log.NewZapLogger(logger)),
		temporal.WithAuthorizer(authorization.NewNoopAuthorizer()),
		temporal.WithDynamicConfigClient(tuning(options)),
		temporal.WithCustomMetricsHandler(metrics.NoopMetricsHandler),
		temporal.WithChainedFrontendGrpcInterceptors(storage.refuseWhileFull),
	)
	if err == nil {
		err = s.server.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("start Temporal: %w", err)
	}
	return s, nil
}

// Stop ends the server. Nothing is lost without it.
func (s *Server) Stop() error { return s.server.Stop() }

func serverConfig(frontend string, database *config.SQL, shards int32, services map[string]config.Service) *config.Config {
	return &config.Config{
		Global: config.Global{Membership: config.Membership{MaxJoinDuration: 30 * time.Second, BroadcastAddress: host}},
		Persistence: config.Persistence{
			DefaultStore: "sqlite", VisibilityStore: "sqlite", NumHistoryShards: shards,
			DataStores: map[string]config.DataStore{"sqlite": {SQL: database}},
		},
		ClusterMetadata: &cluster.Config{
			FailoverVersionIncrement: versionIncrement, MasterClusterName: clusterName, CurrentClusterName: clusterName,
			ClusterInformation: map[string]cluster.ClusterInformation{clusterName: {Enabled: true, InitialFailoverVersion: 1, RPCAddress: frontend}},
		},
		DCRedirectionPolicy: config.DCRedirectionPolicy{Policy: "noop"},
		Services:            services,
		PublicClient:        config.PublicClient{HostPort: frontend},
	}
}

// tuning suits one process with one shard, where latency matters and load does not spread.
func tuning(options Options) dynamicconfig.StaticClient {
	return dynamicconfig.StaticClient{
		dynamicconfig.EnableServerVersionCheck.Key():            false,
		dynamicconfig.TransferProcessorMaxPollRPS.Key():         1000,
		dynamicconfig.TimerProcessorMaxPollRPS.Key():            1000,
		dynamicconfig.TimerProcessorMaxTimeShift.Key():          50 * time.Millisecond,
		dynamicconfig.MatchingNumTaskqueueReadPartitions.Key():  1,
		dynamicconfig.MatchingNumTaskqueueWritePartitions.Key(): 1,
		dynamicconfig.HistoryCountSuggestContinueAsNew.Key():    cmp.Or(options.RunLength, 4096),
		// A stuck workflow shows in listings about when it stops answering queries.
		dynamicconfig.NumConsecutiveWorkflowTaskProblemsToTriggerSearchAttribute.Key(): 3,
		// A pool's budget workflow may end and start again several times a second.
		dynamicconfig.WorkflowIdReuseMinimalInterval.Key(): time.Duration(0),
		// A file may lack an attribute, which has to work as soon as it is added. That costs reads at every task.
		dynamicconfig.ForceSearchAttributesCacheRefreshOnRead.Key(): options.Database != "",
		// Each time a queue reads new tasks, it goes through all those it has finished since it last acknowledged.
		dynamicconfig.TransferProcessorUpdateAckInterval.Key():   time.Second,
		dynamicconfig.TimerProcessorUpdateAckInterval.Key():      time.Second,
		dynamicconfig.VisibilityProcessorUpdateAckInterval.Key(): time.Second,
		// By default these are 512 goroutines each, which all queue for the one connection to SQLite.
		dynamicconfig.TransferProcessorSchedulerWorkerCount.Key():   64,
		dynamicconfig.TimerProcessorSchedulerWorkerCount.Key():      64,
		dynamicconfig.VisibilityProcessorSchedulerWorkerCount.Key(): 8,
		// This spares decoding and encoding each history once more on its way to the worker.
		dynamicconfig.SendRawHistoryBetweenInternalServices.Key(): true,
		// This spares searching each event for payloads that are stored elsewhere, to add up their size.
		dynamicconfig.ExternalPayloadsEnabled.Key(): false,
		// Each worker asks about its search attributes as it starts, and the default is ten requests a second.
		dynamicconfig.FrontendMaxNamespaceVisibilityRPSPerInstance.Key(): 1000,
	}
}
