# Written by 'agentgen windows render'. Use it together with the cluster's own inventory.
oc_windows_nodes:
  hosts:
{{- range .Hosts}}
    {{yaml .Name.V}}:
      ansible_host: {{yaml .Address.V}}
      ansible_user: {{ansible .User.V}}
{{- end}}
  vars:
    ansible_connection: ssh
    ansible_shell_type: cmd
    ansible_ssh_private_key_file: {{ansible .Key}}
