# Written by 'agentgen windows render'. The password stays out of files: export TF_VAR_windows_admin_password.
{{- with .Settings}}
{{- if .ImageID.OK}}
image_id_windows             = {{hcl .ImageID.V}}
{{- else}}
# OpenTofu will ask for image_id_windows, because windows.opencenter.imageID is not set.
{{- end}}
{{- if .Flavor.OK}}
flavor_worker_windows        = {{hcl .Flavor.V}}
{{- else}}
# OpenTofu will ask for flavor_worker_windows, because windows.opencenter.flavor is not set.
{{- end}}
worker_node_bfv_size_windows = {{.VolumeSize.V}}
worker_node_bfv_type_windows = {{hcl .VolumeType.V}}
{{- end}}
worker_count_windows         = {{len .Hosts}}
windows_user                 = {{hcl .User}}
