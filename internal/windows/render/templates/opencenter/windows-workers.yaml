# Written by 'agentgen windows render'. Run it from the directory that holds the cluster's kubespray checkout.
- name: Make the Windows servers workers of the cluster
  hosts: oc_windows_nodes
  gather_facts: true
  collections: [rackerlabs.opencenter_windows_workers]
  tasks:
    - name: Take the cluster's settings from kubespray
      ansible.builtin.import_role:
        name: kubespray/roles/kubespray_defaults

    - name: Install containerd
      ansible.builtin.include_role:
        name: win-containerd

    - name: Join with kubeadm
      ansible.builtin.include_role:
        name: win-kubeadm
