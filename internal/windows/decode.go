package windows

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"agentgen/internal/cluster"
	"agentgen/internal/cluster/located"
	"agentgen/internal/shared/codes"
	"agentgen/pkg/diag"
	"agentgen/pkg/yamltree"
)

var hints = located.Hints{Aliases: map[string]string{
	"hostname": "name", "ip": "address", "username": "user", "windowsVersion": "version", "range": "cidr",
	"privateKey": "key", "sshKey": "key", "catalog": "source", "installPlanApproval": "approval", "nodes": "hosts",
	"hybridOverlayVXLANPort": "vxlanPort", "clusterName": "cluster",
}}

var (
	objectName   = matching(`[a-z0-9]([a-z0-9.-]*[a-z0-9])?`, "a Kubernetes name: lower-case letters, digits, '-' and '.'")
	word         = matching(`[\w][\w./+-]*`, "one word of letters, digits and . _ - + /")
	eksName      = matching(`[0-9A-Za-z][\w-]{0,99}`, "the name of the EKS cluster, not its ARN")
	subnetID     = matching(`subnet-[0-9a-f]+`, "a subnet ID such as subnet-0123456789abcdef0")
	instanceType = matching(`[a-z][a-z0-9-]*\.[a-z0-9-]+`, "an instance type such as m5.large")
)

func matching(pattern, what string) func(located.Field) cluster.Value[string] {
	re := regexp.MustCompile("^(?:" + pattern + ")$")
	return func(f located.Field) cluster.Value[string] {
		return located.Parsed(f, func(text string) (string, bool) { return text, re.MatchString(text) }, f.MustBe(what, "write "+what))
	}
}

func readVersion(f located.Field) cluster.Value[Version] {
	return located.Parsed(f, ParseVersion, f.MustBe("a version of Windows Server that can be a node", "write 2019, 2022 or 2025"))
}

func readHostPrefix(f located.Field) cluster.Value[int] { return f.Between(1, 32) }

func readPort(f located.Field) cluster.Value[int] { return f.Between(1, 65535) }

func decode(n *yamltree.Node) (*Config, diag.List) {
	return located.Read(hints, func(r *located.Reader) *Config {
		f, w := r.Field("windows", withoutPrivateKeys(n, &r.Findings), n.Pos), &Config{Pos: n.Pos}
		hosts, _ := f.Get("hosts").Items()
		for _, host := range hosts {
			w.Hosts = append(w.Hosts, decodeHost(host))
		}
		w.Overlay = decodeOverlay(f.Get("overlay"))
		if w.Key = f.Get("key").Text(); w.Key.OK() {
			w.Key.V = resolve(w.Key.V, filepath.Dir(n.Pos.File))
		}
		w.Operator = decodeOperator(f.Get("operator"))
		w.OpenCenter = decodeOpenCenter(f.Get("opencenter"))
		w.EKS = decodeEKS(f.Get("eks"))
		return w
	})
}

// withoutPrivateKeys reports each private key that was pasted under n, and returns a copy with nothing in its place.
func withoutPrivateKeys(n *yamltree.Node, findings *diag.List) *yamltree.Node {
	if strings.Contains(n.Text, "PRIVATE KEY") {
		// The finding has no line, so that no excerpt can show the key.
		findings.Errorf(diag.Pos{File: n.Pos.File}, codes.WindowsKey, "the value on line %d, under windows, is a private key", n.Pos.Line).
			Fix("keep the key in a file of its own, and give that file's path as windows.key")
		return &yamltree.Node{Pos: n.Pos}
	}
	out := *n
	out.Items, out.Pairs = slices.Clone(n.Items), slices.Clone(n.Pairs)
	for i, item := range n.Items {
		out.Items[i] = withoutPrivateKeys(item, findings)
	}
	for i, p := range n.Pairs {
		out.Pairs[i].Value = withoutPrivateKeys(p.Value, findings)
	}
	return &out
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

func decodeHost(f located.Field) Host {
	return Host{
		Pos:     f.Pos,
		Name:    f.Get("name").Text(),
		Address: f.Get("address").NameOrAddress(),
		User:    f.Get("user").Verbatim().Or("Administrator"),
		Version: readVersion(f.Get("version")),
	}
}

func decodeOverlay(f located.Field) Overlay {
	return Overlay{f.Get("cidr").Prefix(), readHostPrefix(f.Get("hostPrefix")), readPort(f.Get("vxlanPort"))}.withDefaults()
}

func decodeOperator(f located.Field) Operator {
	distribution := f.Get("distribution").OneOf("ocp", "okd").Or("ocp")
	source, name, channel := "redhat-operators", operatorName, "stable"
	if distribution.V == "okd" {
		source, name, channel = communityCatalog, "community-"+operatorName, "preview"
	}
	return Operator{
		Distribution:    distribution,
		Source:          objectName(f.Get("source")).Or(source),
		SourceNamespace: objectName(f.Get("sourceNamespace")).Or("openshift-marketplace"),
		Package:         objectName(f.Get("package")).Or(name),
		Channel:         word(f.Get("channel")).Or(channel),
		Approval:        f.Get("approval").OneOf("Automatic", "Manual").Or("Automatic"),
	}
}

func decodeOpenCenter(f located.Field) OpenCenterSettings {
	return OpenCenterSettings{
		ImageID:           f.Get("imageID").Text(),
		Flavor:            f.Get("flavor").Text(),
		VolumeSize:        f.Get("volumeSize").Between(0, 65536).Or(100),
		VolumeType:        f.Get("volumeType").OneOf("local", "volume").Or("local"),
		CollectionVersion: word(f.Get("collectionVersion")).Or("main"),
	}
}

func decodeEKS(f located.Field) EKSSettings {
	const most = 1000
	return EKSSettings{
		Cluster:       eksName(f.Get("cluster")),
		Subnets:       located.ListOf(f.Get("subnets"), subnetID),
		InstanceTypes: located.ListOf(f.Get("instanceTypes"), instanceType).Or("m5.large"),
		Version:       readVersion(f.Get("version")),
		Edition:       f.Get("edition").OneOf("core", "full").Or("core"),
		MinSize:       f.Get("minSize").Between(0, most),
		DesiredSize:   f.Get("desiredSize").Between(0, most),
		MaxSize:       f.Get("maxSize").Between(1, most),
		DiskSize:      f.Get("diskSize").Between(50, 16384).Or(80),
		Taint:         f.Get("taint").Bool().Or(false),
	}
}
