# Values for a dry run beside another tool. Give them after your own, which name the dry run's role and queue.
replicas: 1
settings:
  dryRun: true
  temporal: {namespace: interlock-dry-run}
# It drains nothing, so it need not be the last pod on its node.
priorityClassName: ""
