# What an Interlock worker needs in one region. It makes the same as ../cloudformation.yaml, whose comments give the reasons.

terraform {
  required_version = ">= 1.5"
  required_providers {
    aws = { source = "hashicorp/aws", version = ">= 5.29" }
  }
}

data "aws_partition" "this" {}
data "aws_caller_identity" "this" {}

locals {
  partition = data.aws_partition.this.partition
  account   = data.aws_caller_identity.this.account_id
  has_role  = var.oidc_provider != "" || var.pod_identity_cluster != ""
  retention = 14 * 24 * 60 * 60

  rules = {
    warnings = jsonencode({
      source = ["aws.ec2"]
      detail-type = [
        "EC2 Spot Instance Interruption Warning",
        "EC2 Capacity Reservation Instance Interruption Warning",
        "EC2 Instance Rebalance Recommendation",
      ]
    })
    departures = jsonencode({
      source      = ["aws.ec2"]
      detail-type = ["EC2 Instance State-change Notification"]
      detail      = { state = ["stopping", "stopped", "shutting-down", "terminated"] }
    })
    maintenance = jsonencode({
      source      = ["aws.health"]
      detail-type = ["AWS Health Event"]
      detail      = { service = ["EC2"], eventTypeCategory = ["scheduledChange"] }
    })
    hooks = jsonencode({
      source      = ["aws.autoscaling"]
      detail-type = ["EC2 Instance-terminate Lifecycle Action", "EC2 Instance-launch Lifecycle Action"]
      detail      = { LifecycleHookName = var.lifecycle_hooks }
    })
    fleet-changes = jsonencode({
      source      = ["aws.ec2spotfleet", "aws.ec2fleet"]
      detail-type = ["EC2 Spot Fleet State Change", "EC2 Fleet State Change"]
    })
  }

  trusts_web_identity = jsonencode({
    Effect    = "Allow"
    Principal = { Federated = "arn:${local.partition}:iam::${local.account}:oidc-provider/${var.oidc_provider}" }
    Action    = "sts:AssumeRoleWithWebIdentity"
    Condition = { StringEquals = {
      "${var.oidc_provider}:aud" = "sts.amazonaws.com"
      "${var.oidc_provider}:sub" = "system:serviceaccount:${var.service_account}"
    } }
  })
  trusts_pod_identity = jsonencode({
    Effect    = "Allow"
    Principal = { Service = "pods.eks.amazonaws.com" }
    Action    = ["sts:AssumeRole", "sts:TagSession"]
    Condition = { StringEquals = {
      "aws:RequestTag/eks-cluster-name"           = var.pod_identity_cluster
      "aws:RequestTag/kubernetes-namespace"       = split(":", var.service_account)[0]
      "aws:RequestTag/kubernetes-service-account" = split(":", var.service_account)[1]
    } }
  })
}

resource "aws_sqs_queue" "dead_letters" {
  name                      = "${var.name}-dead-letters"
  message_retention_seconds = local.retention
  sqs_managed_sse_enabled   = true
}

resource "aws_sqs_queue" "this" {
  name                      = var.name
  message_retention_seconds = local.retention
  sqs_managed_sse_enabled   = true
  redrive_policy            = jsonencode({ deadLetterTargetArn = aws_sqs_queue.dead_letters.arn, maxReceiveCount = 20 })
  tags                      = { "interlock:dry-run" = tostring(var.dry_run) }
}

resource "aws_sqs_queue_policy" "this" {
  queue_url = aws_sqs_queue.this.url
  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Effect    = "Allow"
      Principal = { Service = "events.amazonaws.com" }
      Action    = ["sqs:SendMessage"]
      Resource  = aws_sqs_queue.this.arn
      Condition = { ArnEquals = { "aws:SourceArn" = [for rule in aws_cloudwatch_event_rule.this : rule.arn] } }
    }]
  })
}

resource "aws_cloudwatch_event_rule" "this" {
  for_each      = local.rules
  name          = "${var.name}-${each.key}"
  event_pattern = each.value
}

resource "aws_cloudwatch_event_target" "this" {
  for_each  = aws_cloudwatch_event_rule.this
  rule      = each.value.name
  target_id = "queue"
  arn       = aws_sqs_queue.this.arn
}

resource "aws_iam_role" "this" {
  count = local.has_role ? 1 : 0
  name  = var.name
  assume_role_policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [jsondecode(var.pod_identity_cluster != "" ? local.trusts_pod_identity : local.trusts_web_identity)]
  })
}

resource "aws_eks_pod_identity_association" "this" {
  count           = var.pod_identity_cluster != "" ? 1 : 0
  cluster_name    = var.pod_identity_cluster
  namespace       = split(":", var.service_account)[0]
  service_account = split(":", var.service_account)[1]
  role_arn        = aws_iam_role.this[0].arn
}

resource "aws_iam_policy" "this" {
  for_each = toset([for name, wanted in local.wanted_policies : name if wanted])
  name     = "${var.name}-${each.key}"
  policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [for statement in local.policies[each.key] : merge({ Effect = "Allow" }, statement)]
  })
}

resource "aws_iam_role_policy_attachment" "this" {
  for_each   = { for name, policy in aws_iam_policy.this : name => policy if local.has_role }
  role       = aws_iam_role.this[0].name
  policy_arn = each.value.arn
}
