variable "name" {
  description = "What the names of the queue, the rules, the role and the policies begin with."
  type        = string
  default     = "interlock"
}

variable "oidc_provider" {
  description = "The EKS cluster's OIDC issuer, without https://. With it, a role is made for IAM roles for service accounts."
  type        = string
  default     = ""
}

variable "pod_identity_cluster" {
  description = "The name of an EKS cluster. With it, a role is made and given to the service account through EKS Pod Identity."
  type        = string
  default     = ""
}

variable "service_account" {
  description = "The worker's, as NAMESPACE:NAME."
  type        = string
  default     = "interlock:interlock"

  validation {
    condition     = can(regex("^[a-z0-9-]+:[a-z0-9.-]+$", var.service_account))
    error_message = "It must be NAMESPACE:NAME."
  }
}

variable "dry_run" {
  description = "Whether this is for a dry run. The queue is then tagged for one, and the worker may only read."
  type        = bool
  default     = false
}

variable "lifecycle_hooks" {
  description = "The names of the Auto Scaling hooks that the worker is to complete. Leave out those of other tools."
  type        = list(string)
  default     = ["interlock"]
}

variable "passable_roles" {
  description = "The ARNs of the roles that specs may name. Whoever can start a workflow can run code as any of them."
  type        = list(string)
  default     = []
}

variable "task_roles" {
  description = "The ARNs of the roles that may be passed to ECS tasks, besides ecsTaskExecutionRole."
  type        = list(string)
  default     = []
}

variable "documents" {
  description = "The ARNs of the SSM documents that migrations may run, besides the two for shell scripts."
  type        = list(string)
  default     = []
}

variable "image_parameters" {
  description = "Your own SSM parameters that name AMIs."
  type        = string
  default     = "/images/*"
}

variable "any_instance" {
  description = "Whether the worker may terminate, and run commands as root on, instances that have none of its tags."
  type        = bool
  default     = false
}

variable "fleets" {
  description = "Whether the worker may run fleets."
  type        = bool
  default     = true
}

variable "migrations" {
  description = "Whether it may run migrations."
  type        = bool
  default     = true
}

variable "deploys" {
  description = "Whether it may deploy ECS services, and start the ECS tasks of migrations."
  type        = bool
  default     = true
}

variable "rolls" {
  description = "Whether it may roll Auto Scaling groups."
  type        = bool
  default     = true
}
