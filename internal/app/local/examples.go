package local

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/interlock-ops/interlock/internal/sandbox"
)

// These are what the examples name.
const (
	exampleCluster = "prod"
	exampleGroup   = "eks-general"
	exampleService = "web"
	exampleImage   = "ami-12c6146b"
	demandAddress  = "127.0.0.1:8090"
)

// addExamples gives a sandbox all that the examples need, apart from Kubernetes. Their demand is kept up until the context ends.
func addExamples(ctx context.Context, cloud *sandbox.Cloud) {
	addGroup(cloud)
	addServices(cloud)
	cloud.SetAlarm(sandbox.Alarm{Name: "shop-5xx", State: "OK"})

	legacy := cloud.AddInstance(sandbox.Instance{ID: "i-0a1b2c3d4e5f67890", Tags: managed()})
	cloud.Register(cloud.AddTargetGroup("legacy", 2*time.Second), legacy, 80)
	migrator := cloud.AddInstance(sandbox.Instance{Tags: sandbox.Tags{"role": "migrator"}})
	cloud.SetVolume(migrator, "vol-0a1b2c3d4e5f67890", "attached")

	cloud.SetParameter("/images/ci", exampleImage)
	cloud.AddTemplateVersion("render", sandbox.TemplateData{Image: exampleImage})
	cloud.SetBacklog("transcode", 8, 0)
	cloud.AgeAll()
	go publishDemand(ctx, cloud)
	go serveDemand(ctx)
}

func managed() sandbox.Tags { return sandbox.Tags{"interlock:managed": "true"} }

// addGroup adds the cluster's hosts, one in each zone, whose launch template has moved on since.
func addGroup(cloud *sandbox.Cloud) {
	const image = "ami-1"
	zones := []string{sandbox.Region + "a", sandbox.Region + "b", sandbox.Region + "c"}
	cloud.AddTemplateVersion(exampleGroup, sandbox.TemplateData{Image: image})
	for _, zone := range zones {
		host := sandbox.Instance{Group: exampleGroup, Zone: zone, Image: image, Tags: managed(), Source: sandbox.Source{Template: exampleGroup, Version: "1"}}
		cloud.AddHost(exampleCluster, cloud.AddInstance(host))
	}
	cloud.KeepGroup(sandbox.Group{
		Name: exampleGroup, Desired: len(zones), Max: len(zones), Zones: zones, Cluster: exampleCluster, Tags: managed(),
		Template: sandbox.Instance{Tags: managed()}, Source: sandbox.Source{Template: exampleGroup, Version: "$Latest"},
	})
	cloud.AddTemplateVersion(exampleGroup, sandbox.TemplateData{Image: "ami-2"})
}

func addServices(cloud *sandbox.Cloud) {
	for _, service := range []sandbox.Service{{Name: "api", Desired: 2, Fargate: true}, {Name: exampleService, Desired: 3}} {
		definition := sandbox.TaskDefinition{Family: service.Name, Image: "shop/" + service.Name + ":1.0", CPU: 256, Memory: 512, StopTimeout: 2 * time.Second}
		service.Cluster, service.TaskDefinition = exampleCluster, cloud.AddTaskDefinition(definition)
		cloud.AddService(service)
	}
}

func publishDemand(ctx context.Context, cloud *sandbox.Cloud) {
	for ticks := time.Tick(time.Minute); ctx.Err() == nil; {
		cloud.PutMetric("CI", "UnfinishedJobs", map[string]string{"Pool": "linux"}, 3, time.Now())
		select {
		case <-ticks:
		case <-ctx.Done():
		}
	}
}

// serveDemand waits for its port while another program has it, which may be a demand endpoint of the user's own.
func serveDemand(ctx context.Context) {
	server := &http.Server{Addr: demandAddress, ReadHeaderTimeout: time.Minute, Handler: http.HandlerFunc(func(reply http.ResponseWriter, _ *http.Request) {
		fmt.Fprintln(reply, `{"groups": {"render": {"work": 4, "busy": []}}}`)
	})}
	context.AfterFunc(ctx, func() { _ = server.Close() }) // It can fail only to close the listener.
	for ctx.Err() == nil {
		_ = server.ListenAndServe() // It returns only once the port is taken, or the context has ended.
		time.Sleep(time.Second)
	}
}
