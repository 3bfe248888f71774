# This goes on top of ../site.
version: 1
baseISO: base.iso
nodeBinary: node
installMode: os
ignition: {master: role.ign, worker: role.ign, arbiter: role.ign}
