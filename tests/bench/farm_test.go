package bench

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/sandbox"
)

const (
	namePrefix = "group-"
	image      = "ami-0a1b"

	spotRequest = `spotFleet: {IamFleetRole: "arn:aws:iam::111122223333:role/spot-fleet", LaunchSpecifications: [{ImageId: ` + image + `, InstanceType: c5.large}]}`
	ec2Request  = `ec2Fleet: {TargetCapacitySpecification: {DefaultTargetCapacityType: spot}, ` +
		`LaunchTemplateConfigs: [{LaunchTemplateSpecification: {LaunchTemplateName: render, Version: $Latest}}]}`
)

func nameOf(number int) string { return namePrefix + strconv.Itoa(number) }

func numberOf(fleet sandbox.Fleet) int {
	number, _ := strconv.Atoi(strings.TrimPrefix(fleet.Tags["interlock:name"], namePrefix)) // All are named by nameOf.
	return number
}

// writeFarm returns a folder of specs. They come in pairs, one on each API, and those with a demand source are spread evenly among them.
func writeFarm(b *testing.B, c cloud, fleets int) (folder string) {
	b.Helper()
	c.AddTemplateVersion("render", sandbox.TemplateData{Image: image})
	folder, url := b.TempDir(), serveDemand(b, c, fleets)
	for number := range fleets {
		size := fmt.Sprintf("capacity: %d", *fleetSize)
		if pair := float64(number / 2); int((pair+1)**demandShare) > int(pair**demandShare) {
			size = fmt.Sprintf("demand: {url: %q, max: %d}", url, 2**fleetSize)
		}
		request := []string{spotRequest, ec2Request}[number%2]
		spec := fmt.Sprintf("kind: Fleet\nname: %s\nregion: %s\n%s\n%s\n", nameOf(number), sandbox.Region, size, request)
		require.NoError(b, os.WriteFile(filepath.Join(folder, nameOf(number)+".yaml"), []byte(spec), 0o600))
	}
	return folder
}

// serveDemand returns the URL of an endpoint by which each group has just enough work to keep all its instances busy.
func serveDemand(b *testing.B, c cloud, fleets int) string {
	b.Helper()
	type demand struct {
		Work int      `json:"work"`
		Busy []string `json:"busy"`
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		groups, byFleet := map[string]*demand{}, map[string]*demand{}
		for number := range fleets {
			groups[nameOf(number)] = &demand{*fleetSize, []string{}}
		}
		for _, fleet := range c.LiveFleets() {
			byFleet[fleet.ID] = groups[nameOf(numberOf(fleet))]
		}
		for _, instance := range c.Instances("") {
			if group := byFleet[instance.FleetID]; group != nil {
				group.Busy = append(group.Busy, instance.ID)
			}
		}
		_ = json.NewEncoder(w).Encode(struct { // It fails only if the client has left.
			Groups map[string]*demand `json:"groups"`
		}{groups})
	}))
	b.Cleanup(server.Close)
	return server.URL
}
