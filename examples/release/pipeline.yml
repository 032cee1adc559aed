# Save this as .github/workflows/release.yml, and pin the action to a commit.
name: Release
on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  release:
    # The runner must reach Temporal. It needs no AWS credentials, since only the worker calls AWS.
    runs-on: self-hosted
    steps:
      - uses: actions/checkout@v5
      # If this job is cancelled, the release goes on. To follow it again, run the job again.
      - uses: interlock-ops/interlock/deploy/action@main
        env:
          INTERLOCK_TEMPORAL_ADDRESS: ${{ vars.TEMPORAL_ADDRESS }}
        with:
          file: release.yaml
          set: |
            VERSION=${{ github.ref_name }}
          timeout: 5h
