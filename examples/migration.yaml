# Runs once for this scope, name and version, after a dry run and a snapshot.
kind: Migration
region: us-east-1
scope: prod-db
name: schema
version: "42"
tags: {role: migrator}
commands:
  - cd /opt/app
  - ./migrate up --dry-run="$DRY_RUN"
parameters: {DRY_RUN: "false"}
# The instance reads these with its own role.
secrets:
  PGPASSWORD: {parameter: /prod/db/password}
dryRun:
  parameters: {DRY_RUN: "true"}
snapshots: [all]
ready:
  cloudInit: true
  probes: [pg_isready]
