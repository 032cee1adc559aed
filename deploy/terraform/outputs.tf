output "queue_url" {
  description = "For the setting interruptions.queue."
  value       = aws_sqs_queue.this.url
}

output "dead_letters_url" {
  description = "Where a message goes that workers have received 20 times and never stored."
  value       = aws_sqs_queue.dead_letters.url
}

output "role_arn" {
  description = "For the chart's aws.roleArn, unless the worker uses EKS Pod Identity. It is null if no role was made."
  value       = one(aws_iam_role.this[*].arn)
}

output "policy_arns" {
  description = "The policies to attach to a role of your own."
  value       = [for policy in aws_iam_policy.this : policy.arn]
}
