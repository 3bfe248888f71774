# Written by 'agentgen windows render'. This repository holds the collection rackerlabs.opencenter_windows_workers.
collections:
  - type: git
    name: https://github.com/rackerlabs/opencenter-windows.git
    version: {{yaml .Settings.CollectionVersion.V}}
