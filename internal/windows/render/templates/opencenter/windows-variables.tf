# Written by 'agentgen windows render'. Hand these to the openstack-nova module under the same names, except for
#   size_worker_windows = { count = var.worker_count_windows, flavor = var.flavor_worker_windows }
# openCenter's own variables.tf declares windows_admin_password.

variable "image_id_windows" {
  description = "The Glance image of Windows Server"
  type        = string
}

variable "flavor_worker_windows" {
  description = "The flavor of a Windows worker"
  type        = string
}

variable "worker_count_windows" {
  description = "How many Windows workers there are"
  type        = number
}

variable "windows_user" {
  description = "The administrator account that is made on each"
  type        = string
}

variable "worker_node_bfv_size_windows" {
  description = "The size of the root disk, in GiB"
  type        = number
}

variable "worker_node_bfv_type_windows" {
  description = "Where the root disk is: local or volume"
  type        = string
}
