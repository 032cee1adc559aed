# The test servers and the linter are installed here, from conda-forge.
TESTBED ?= $(CURDIR)/.testbed
PACKAGES := python=3.12 moto=5.1.22 boto3 jsonpath-ng temporalio-cli awscli kubernetes-server=1.34.3 etcd postgresql=18 powershell kubernetes-helm cfn-lint actionlint shellcheck golangci-lint=2.12.2
CONDA := $(firstword $(foreach client,micromamba mamba conda,$(shell command -v $(client))))
WORKFLOWCHECK := go.temporal.io/sdk/contrib/tools/workflowcheck@v0.6.0
export PATH := $(TESTBED)/bin:$(PATH)
# The linter's cache holds absolute paths, so one that checkouts shared would report another's files.
export GOLANGCI_LINT_CACHE := $(CURDIR)/.testbed-lint

.PHONY: build release quick test race nodes install-tests sweep soak week mutants fuzz bench lint docs testbed

build:
	go build -o interlock .
	go build -o interlock-worker ./cmd/interlock-worker

release:
	deploy/release.sh

# The suites that start a Temporal server. Each is a process, and runs alone with `go test ./tests/NAME`.
SUITES := $(patsubst %/main_test.go,./%,$(filter-out tests/bench/% tests/install/% tests/nodes/%,$(wildcard tests/*/main_test.go)))
OTHERS = $$(go list ./... | grep -v $(foreach suite,$(SUITES),-e '$(suite:.%=%)$$'))

# This leaves out what starts a server, and the tests of the sandbox and of the checkers.
quick:
	go test -vet=off -short $$(echo "$(OTHERS)" | grep -Ev '/(client|internal/(devserver|sandbox)|tests/(bench|guarantees|testbed))$$')

test: testbed
	@for need in "moto_server:the journeys on moto" "temporal:the temporal CLI's journey" "aws:the AWS CLI on the sandbox" "pwsh:the scripts for Windows" "kube-apiserver:the drains on Kubernetes" \
		"helm:the chart, and so all of Kubernetes" "cfn-lint:the CloudFormation template" "actionlint:the GitHub Action" "promtool:the alerts" "prometheus:the checks on a real Prometheus" \
		"chromium:the Web UI in a browser" "postgres:the cluster of real processes" "activemq:the scale-down of real brokers, on Debian's activemq, libxstream-java and libjettison-java"; do \
		command -v "$${need%%:*}" >/dev/null || echo "SKIPPING $${need#*:}: $${need%%:*} is not installed"; \
	done
	go test -vet=off $(OTHERS)
	@# One suite keeps two cores busy, so they take turns.
	reports=$$(mktemp -d) && trap 'rm -rf "$$reports"' EXIT && \
	PERMISSIONS_DIR="$$reports" go test -vet=off -count=1 -timeout 30m -p 1 $(SUITES) && \
	go test -vet=off -count=1 ./tests/permissions -reports "$$reports"

# The detector makes everything several times slower, so fewer tests run at once.
# Temporal would not keep up with them at all, so the server that a suite shares is built without it.
RACE ?= ./...
race: testbed
	server=$$(mktemp) && trap 'rm -f "$$server"' EXIT && go build -o "$$server" ./tests/rig/temporal && \
	RIG_TEMPORAL="$$server" go test -vet=off -race -timeout 120m -p 1 -parallel 3 $(RACE)

# Real kubelets and containers, in namespaces of their own. It needs root, and Debian's packages, which are only unpacked.
RUNTIME := $(CURDIR)/.testbed-nodes
$(RUNTIME):
	rm -rf '$@.part' && mkdir '$@.part' && cd '$@.part' && \
	apt-get download -qq containerd runc containernetworking-plugins busybox-static prometheus && \
	for package in *.deb; do dpkg-deb --extract "$$package" . || exit; done && mv '$@.part' '$@'

nodes: testbed $(RUNTIME)
	go build -ldflags '-s -linkmode external -extldflags -static' -o '$(RUNTIME)/usr/bin/interlock-worker' ./cmd/interlock-worker
	PATH='$(RUNTIME)/bin:$(RUNTIME)/usr/bin:$(RUNTIME)/usr/sbin':"$$PATH" go test -vet=off -count=1 -timeout 30m -tags nodes -v ./tests/nodes

# The Terraform module and the recipe for Temporal, with OpenTofu and Temporal's own programs.
INSTALLERS := $(CURDIR)/.testbed-install
$(INSTALLERS):
	$(CONDA) create --yes --quiet --prefix '$@' --override-channels --channel conda-forge opentofu=1.11 terraform-provider-aws=6

install-tests: testbed $(INSTALLERS)
	go build -o '$(INSTALLERS)/bin/temporal-server' go.temporal.io/server/cmd/server
	go build -o '$(INSTALLERS)/bin/temporal-sql-tool' go.temporal.io/server/cmd/tools/sql
	PATH="$$PATH":'$(INSTALLERS)/bin' go test -vet=off -count=1 -timeout 30m -tags install ./tests/install -parallel 2

sweep: testbed
	go test -vet=off -timeout 90m -p 1 ./tests/faults ./tests/scaledown ./tests/drain -run 'TestSweep|TestScaleDown/sweep|TestKubernetes/sweep' -whole-sweep

# Temporal keeps every run in memory, so each process plays only a batch of the seeds.
FROM ?= 0
RUNS ?= 10000
soak:
	@binary=$$(mktemp) && trap 'rm -f "$$binary"' EXIT && go test -vet=off -c -o "$$binary" ./tests/faults && cd tests/faults && failed=0 && \
	for seed in $$(seq $(FROM) 100 $$(($(FROM) + $(RUNS) - 1))); do \
		left=$$(($(FROM) + $(RUNS) - seed)); seeds=$$((left < 100 ? left : 100)); \
		printf 'seeds %d to %d: ' "$$seed" $$((seed + seeds - 1)); \
		"$$binary" -test.run '^TestChaos$$' -seed "$$seed" -seeds "$$seeds" || failed=1; \
	done && exit "$$failed"

week:
	go test -vet=off -timeout 30m ./tests/fleet -run 'TestFarm$$' -week -v

mutants:
	go test -vet=off -count=1 -timeout 60m ./tests/mutants -v -run TestEachMutantIsCaught -mutate

# By default Go spends up to a minute on shrinking each new input, which leaves a short run no time to fuzz.
FUZZTIME ?= 50000x
FUZZ := go test -vet=off -run '^$$' -fuzztime $(FUZZTIME) -fuzzminimizetime 10x
fuzz:
	$(FUZZ) -fuzz FuzzLoad ./config
	$(FUZZ) -fuzz FuzzImportDeadline ./config
	$(FUZZ) -fuzz FuzzParse ./worker/internal/intake

bench: testbed
	go test ./tests/bench -run '^$$' -bench . -benchtime 1x -timeout 60m

lint: testbed
	go vet -tags nodes,install ./...
	golangci-lint run ./...
	go run $(WORKFLOWCHECK) -config .workflowcheck.yml ./workflows/...

docs:
	go test ./starter -run TestCommandReference -update
	go test ./config -run TestTheSchemaIsThatOfTheTypes -update

testbed:
ifeq ($(CONDA),)
	@echo "There is no micromamba, mamba or conda, so the test servers are not installed."
else
	@if [ "$$(cat '$(TESTBED)/.packages' 2>/dev/null)" != '$(PACKAGES)' ]; then \
		verb=create; [ ! -d '$(TESTBED)/conda-meta' ] || verb=install; \
		$(CONDA) $$verb --yes --quiet --prefix '$(TESTBED)' --override-channels --channel conda-forge $(PACKAGES) && \
		echo '$(PACKAGES)' > '$(TESTBED)/.packages'; \
	fi
endif
