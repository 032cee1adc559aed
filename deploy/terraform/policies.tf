locals {
  acts = !var.dry_run
  wanted_policies = {
    dry-run      = var.dry_run
    drains       = local.acts
    fleets       = local.acts && var.fleets
    migrations   = local.acts && var.migrations
    deploys      = local.acts && var.deploys
    rolls        = local.acts && var.rolls
    any-group    = local.acts && var.rolls && var.any_instance
    any-instance = local.acts && var.any_instance
    task-roles   = local.acts && length(var.task_roles) > 0
    roles        = local.acts && length(var.passable_roles) > 0
    documents    = local.acts && length(var.documents) > 0
  }

  reads = {
    drains = [
      "autoscaling:DescribeAutoScalingGroups",
      "autoscaling:DescribeAutoScalingInstances",
      "autoscaling:DescribeLifecycleHooks",
      "cloudwatch:DescribeAlarms",
      "ec2:DescribeFleets",
      "ec2:DescribeInstanceStatus",
      "ec2:DescribeInstances",
      "ec2:DescribeNatGateways",
      "ec2:DescribeRouteTables",
      "ec2:DescribeSpotFleetRequests",
      "ec2:DescribeSubnets",
      "ec2:DescribeTransitGatewayAttachments",
      "ec2:DescribeVpcEndpoints",
      "ecs:DescribeContainerInstances",
      "ecs:DescribeServices",
      "ecs:DescribeTasks",
      "ecs:GetTaskProtection",
      "ecs:ListClusters",
      "ecs:ListContainerInstances",
      "ecs:ListServices",
      "ecs:ListTasks",
      "elasticloadbalancing:DescribeInstanceHealth",
      "elasticloadbalancing:DescribeLoadBalancers",
      "elasticloadbalancing:DescribeTargetGroups",
      "elasticloadbalancing:DescribeTargetHealth",
      "ssm:DescribeInstanceInformation",
      "ssm:GetCommandInvocation",
      "ssm:ListCommandInvocations",
      "ssm:ListCommands",
    ]
    fleets = [
      "cloudwatch:GetMetricData",
      "ec2:DescribeFleetHistory",
      "ec2:DescribeFleetInstances",
      "ec2:DescribeInstanceTypes",
      "ec2:DescribeLaunchTemplateVersions",
      "ec2:DescribeLaunchTemplates",
      "ec2:DescribeSpotFleetInstances",
      "ec2:DescribeSpotFleetRequestHistory",
      "sqs:GetQueueAttributes",
    ]
    rolls = [
      "autoscaling:DescribeInstanceRefreshes",
      "autoscaling:DescribeScalingActivities",
      "ec2:DescribeLaunchTemplateVersions",
    ]
    deploys = [
      "ecs:DescribeServiceDeployments",
      "ecs:DescribeServiceRevisions",
      "ecs:DescribeTaskDefinition",
      "ecs:ListServiceDeployments",
      "elasticloadbalancing:DescribeTargetGroupAttributes",
    ]
    migrations = ["ec2:DescribeSnapshots", "ec2:DescribeVolumes", "ssm:DescribeDocument"]
  }
  roll_writes = [
    "autoscaling:LaunchInstances",
    "autoscaling:ResumeProcesses",
    "autoscaling:SetDesiredCapacity",
    "autoscaling:SuspendProcesses",
    "autoscaling:TerminateInstanceInAutoScalingGroup",
    "autoscaling:UpdateAutoScalingGroup",
  ]
  group_tagging = ["autoscaling:CreateOrUpdateTags", "autoscaling:DeleteTags"]
  ledger_reads  = ["ssm:GetParameter", "ssm:GetParameters", "ssm:GetParametersByPath"]

  instances = "arn:${local.partition}:ec2:*:${local.account}:instance/*"
  ledger    = "arn:${local.partition}:ssm:*:${local.account}:parameter/interlock/migrations/*"
  images = [
    "arn:${local.partition}:ssm:*::parameter/aws/service/*",
    "arn:${local.partition}:ssm:*:${local.account}:parameter${var.image_parameters}",
  ]

  managed_tags = ["interlock:managed", "aws-node-termination-handler/managed"]
  fleet_tags   = ["aws:ec2spot:fleet-request-id", "aws:ec2:fleet-id"]
  to_ecs_tasks = { StringEquals = { "iam:PassedToService" = "ecs-tasks.amazonaws.com" } }
  doctor = {
    Action   = ["iam:GetRole", "iam:SimulatePrincipalPolicy"]
    Resource = local.has_role ? aws_iam_role.this[0].arn : "arn:${local.partition}:iam::${local.account}:role/*"
  }

  # A tag counts with any value but false, as it does for the worker.
  tagged = {
    for key in [
      for pair in setproduct(["ec2:ResourceTag", "ssm:resourceTag", "aws:ResourceTag"], concat(local.managed_tags, ["interlock:commands"])) : join("/", pair)
    ] : key => { StringLike = { (key) = "*" }, StringNotEqualsIgnoreCase = { (key) = "false" } }
  }

  policies = {
    dry-run = [
      { Action = distinct(flatten(values(local.reads))), Resource = "*" },
      { Action = local.ledger_reads, Resource = concat(local.images, [local.ledger]) },
      { Action = ["sqs:DeleteMessage", "sqs:ListQueueTags", "sqs:ReceiveMessage"], Resource = aws_sqs_queue.this.arn },
      local.doctor,
    ]

    drains = concat(
      [
        { Action = local.reads.drains, Resource = "*" },
        {
          Action = [
            "autoscaling:CompleteLifecycleAction",
            "autoscaling:RecordLifecycleActionHeartbeat",
            "ecs:UpdateContainerInstancesState",
            "elasticloadbalancing:DeregisterInstancesFromLoadBalancer",
            "elasticloadbalancing:DeregisterTargets",
            "elasticloadbalancing:RegisterInstancesWithLoadBalancer",
            "elasticloadbalancing:RegisterTargets",
            "ssm:CancelCommand",
          ]
          Resource = "*"
        },
        {
          Action   = ["ssm:SendCommand"]
          Resource = [for name in ["AWS-RunShellScript", "AWS-RunPowerShellScript"] : "arn:${local.partition}:ssm:*::document/${name}"]
        },
        { Action = ["sqs:DeleteMessage", "sqs:GetQueueAttributes", "sqs:ReceiveMessage"], Resource = aws_sqs_queue.this.arn },
        local.doctor,
      ],
      [for tag in local.managed_tags : { Action = ["ec2:TerminateInstances"], Resource = "*", Condition = local.tagged["ec2:ResourceTag/${tag}"] }],
      [
        for tag in concat(local.managed_tags, ["interlock:commands"]) :
        { Action = ["ssm:SendCommand"], Resource = local.instances, Condition = local.tagged["ssm:resourceTag/${tag}"] }
      ],
    )

    fleets = concat(
      [
        { Action = local.reads.fleets, Resource = "*" },
        {
          Action = [
            "ec2:CancelSpotFleetRequests",
            "ec2:CreateFleet",
            "ec2:CreateLaunchTemplate",
            "ec2:DeleteFleets",
            "ec2:DeleteLaunchTemplate",
            "ec2:ModifyFleet",
            "ec2:ModifySpotFleetRequest",
            "ec2:RequestSpotFleet",
            "ec2:RunInstances",
          ]
          Resource = "*"
        },
        { Action = ["ec2:CreateTags"], NotResource = "arn:${local.partition}:ec2:*:*:instance/*" },
        { Action = ["ec2:CreateTags"], Resource = local.instances, Condition = { StringLike = { "ec2:CreateAction" = "*" } } },
        { Action = ["ssm:GetParameter"], Resource = local.images },
      ],
      [for tag in local.fleet_tags : { Action = ["ec2:TerminateInstances"], Resource = "*", Condition = { StringLike = { "ec2:ResourceTag/${tag}" = "*" } } }],
      [for tag in local.fleet_tags : { Action = ["ssm:SendCommand"], Resource = local.instances, Condition = { StringLike = { "ssm:resourceTag/${tag}" = "*" } } }],
    )

    migrations = [
      { Action = concat(local.ledger_reads, ["ssm:PutParameter"]), Resource = local.ledger },
      { Action = concat(local.reads.migrations, ["ec2:CreateSnapshot", "ec2:CreateSnapshots"]), Resource = "*" },
      {
        Action    = ["ec2:CreateTags"]
        Resource  = "arn:${local.partition}:ec2:*::snapshot/*"
        Condition = { StringLike = { "ec2:CreateAction" = "CreateSnapshot*" } }
      },
    ]

    deploys = [
      { Action = local.reads.deploys, Resource = "*" },
      {
        Action = [
          "ecs:DeregisterContainerInstance",
          "ecs:RegisterTaskDefinition",
          "ecs:RunTask",
          "ecs:StopServiceDeployment",
          "ecs:StopTask",
          "ecs:TagResource",
          "ecs:UpdateService",
        ]
        Resource = "*"
      },
      { Action = ["logs:GetLogEvents"], Resource = "arn:${local.partition}:logs:*:${local.account}:log-group:*:log-stream:*" },
      { Action = ["iam:PassRole"], Resource = "arn:${local.partition}:iam::${local.account}:role/ecsTaskExecutionRole", Condition = local.to_ecs_tasks },
    ]

    rolls = concat(
      [
        { Action = concat(local.reads.rolls, ["ec2:CreateFleet"]), Resource = "*" },
        { Action = ["ssm:GetParameter"], Resource = local.images },
      ],
      [for tag in local.managed_tags : { Action = local.roll_writes, Resource = "*", Condition = local.tagged["aws:ResourceTag/${tag}"] }],
      [
        for tag in local.managed_tags : {
          Action    = local.group_tagging
          Resource  = "*"
          Condition = merge(local.tagged["aws:ResourceTag/${tag}"], { "ForAllValues:StringEquals" = { "aws:TagKeys" = "interlock:roll" } })
        }
      ],
    )

    any-group    = [{ Action = concat(local.group_tagging, local.roll_writes), Resource = "*" }]
    any-instance = [{ Action = ["ec2:TerminateInstances", "ssm:SendCommand"], Resource = local.instances }]
    task-roles   = [{ Action = ["iam:PassRole"], Resource = var.task_roles, Condition = local.to_ecs_tasks }]
    roles        = [{ Action = ["iam:PassRole"], Resource = var.passable_roles }]
    documents    = [{ Action = ["ssm:SendCommand"], Resource = var.documents }]
  }
}
