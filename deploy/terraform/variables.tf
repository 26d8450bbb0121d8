variable "project" {
  description = "Project that holds the topics, the subscriptions and the database."
  type        = string
}

variable "name" {
  description = "Prefix of every resource, and of the Helm chart's objects."
  type        = string
  default     = "nodefall"

  validation {
    # A service account's ID has at most 30 characters, and the longest ends in "-bootstrap".
    condition     = can(regex("^[a-z][a-z0-9-]{0,18}[a-z0-9]$", var.name))
    error_message = "Use 2 to 20 lower-case letters, digits and hyphens, with a letter first and no hyphen last."
  }
}

variable "log_projects" {
  description = "Projects whose clusters are reported on. Each gets its own sinks. Empty means project."
  type        = set(string)
  default     = []
}

variable "cluster_project" {
  description = "Project of the cluster that nodefall runs in, whose Workload Identity pool is trusted. Null means project."
  type        = string
  default     = null
}

variable "namespace" {
  description = "Kubernetes namespace of the Helm release."
  type        = string
  default     = "nodefall"
}

variable "store" {
  description = "firestore, or sqlite for the chart's one-Pod mode, which needs no database here."
  type        = string
  default     = "firestore"

  validation {
    condition     = contains(["firestore", "sqlite"], var.store)
    error_message = "Use firestore or sqlite."
  }
}

variable "firestore_database" {
  description = "ID of the database to create. Name another if the project already has a default one."
  type        = string
  default     = "(default)"
}

variable "firestore_location" {
  description = "Location of the database, best the cluster's region. It cannot be changed later."
  type        = string
  default     = null
}

variable "notification_channels" {
  description = "Cloud Monitoring channels for the alerts, as projects/PROJECT/notificationChannels/ID."
  type        = list(string)
  default     = []
}
