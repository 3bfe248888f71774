package windows

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"agentgen/internal/cluster"
	"agentgen/pkg/diag"
	"agentgen/pkg/yamltree"
)

var (
	objectName   = matching(`[a-z0-9]([a-z0-9.-]*[a-z0-9])?`, "a Kubernetes name: lower-case letters, digits, '-' and '.'")
	word         = matching(`[\w][\w./+-]*`, "one word of letters, digits and . _ - + /")
	eksName      = matching(`[0-9A-Za-z][\w-]{0,99}`, "the name of the EKS cluster, not its ARN")
	subnetID     = matching(`subnet-[0-9a-f]+`, "a subnet ID such as subnet-0123456789abcdef0")
	instanceType = matching(`[a-z][a-z0-9-]*\.[a-z0-9-]+`, "an instance type such as m5.large")
	hostPrefix   = number(1, 32)
	port         = number(1, 65535)
)

func decode(n *yamltree.Node) (*Config, diag.List) {
	var findings diag.List
	f := open(&findings, "windows", n, n.Pos)
	w := &Config{Pos: n.Pos}
	hosts, _ := f.items("hosts")
	for i, item := range hosts {
		w.Hosts = append(w.Hosts, decodeHost(open(&findings, fmt.Sprintf("windows.hosts[%d]", i), item, item.Pos)))
	}
	w.Overlay = decodeOverlay(f.child("overlay"))
	if w.Key = read(f, "key", anyText); w.Key.OK() {
		w.Key.V = resolve(w.Key.V, filepath.Dir(n.Pos.File))
	}
	w.Operator = decodeOperator(f.child("operator"))
	w.OpenCenter = decodeOpenCenter(f.child("opencenter"))
	w.EKS = decodeEKS(f.child("eks"))
	f.done()
	return w, findings
}

// resolve reads a path as relative to dir, and ~/ as the home directory.
func resolve(path, dir string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		if home, err := os.UserHomeDir(); err == nil {
			return filepath.Join(home, rest)
		}
	}
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

func decodeHost(f *fields) Host {
	h := Host{
		Pos:     f.pos,
		Name:    read(f, "name", anyText),
		Address: read(f, "address", anyText),
		User:    read(f, "user", anyText).Or("Administrator"),
		Version: read(f, "version", release),
	}
	h.Address.V = strings.TrimSuffix(strings.ToLower(strings.TrimSpace(h.Address.V)), ".")
	if f.done(); f.broken {
		for _, state := range []*cluster.State{&h.Name.State, &h.Address.State, &h.Version.State} {
			if *state == cluster.Absent {
				*state = cluster.Invalid
			}
		}
	}
	return h
}

func decodeOverlay(f *fields) Overlay {
	defer f.done()
	return Overlay{read(f, "cidr", prefix), read(f, "hostPrefix", hostPrefix), read(f, "vxlanPort", port)}.withDefaults()
}

func decodeOperator(f *fields) Operator {
	defer f.done()
	distribution := read(f, "distribution", oneOf("ocp", "okd")).Or("ocp")
	source, name, channel := "redhat-operators", operatorName, "stable"
	if distribution.V == "okd" {
		source, name, channel = communityCatalog, "community-"+operatorName, "preview"
	}
	return Operator{
		Distribution:    distribution,
		Source:          read(f, "source", objectName).Or(source),
		SourceNamespace: read(f, "sourceNamespace", objectName).Or("openshift-marketplace"),
		Package:         read(f, "package", objectName).Or(name),
		Channel:         read(f, "channel", word).Or(channel),
		Approval:        read(f, "approval", oneOf("Automatic", "Manual")).Or("Automatic"),
	}
}

func decodeOpenCenter(f *fields) OpenCenterSettings {
	defer f.done()
	return OpenCenterSettings{
		ImageID:           read(f, "imageID", anyText),
		Flavor:            read(f, "flavor", anyText),
		VolumeSize:        read(f, "volumeSize", number(0, 65536)).Or(100),
		VolumeType:        read(f, "volumeType", oneOf("local", "volume")).Or("local"),
		CollectionVersion: read(f, "collectionVersion", word).Or("main"),
	}
}

func decodeEKS(f *fields) EKSSettings {
	defer f.done()
	const most = 1000
	return EKSSettings{
		Cluster:       read(f, "cluster", eksName),
		Subnets:       readList(f, "subnets", subnetID),
		InstanceTypes: readList(f, "instanceTypes", instanceType).Or("m5.large"),
		Version:       read(f, "version", release),
		Edition:       read(f, "edition", oneOf("core", "full")).Or("core"),
		MinSize:       read(f, "minSize", number(0, most)),
		DesiredSize:   read(f, "desiredSize", number(0, most)),
		MaxSize:       read(f, "maxSize", number(1, most)),
		DiskSize:      read(f, "diskSize", number(50, 16384)).Or(80),
		Taint:         read(f, "taint", boolean).Or(false),
	}
}
