package windows

import (
	"regexp"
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

func decode(n *yamltree.Node, target Target, harmless *cluster.Harmless) (*Config, diag.List) {
	return located.Read(hints, func(r *located.Reader) *Config {
		r.Harmless = harmless
		return decodeSection(r, r.Field("windows", n, n.Pos), target)
	})
}

// Shape is what the windows section may hold for any target. EKS is the one that requires the least.
func Shape() *located.Shape {
	return located.Survey(func(r *located.Reader, f located.Field) { decodeSection(r, f, EKS) })
}

func decodeSection(r *located.Reader, f located.Field, target Target) *Config {
	w := &Config{Pos: f.Pos}
	hosts, _ := f.Get("hosts").Items()
	for _, host := range hosts {
		w.Hosts = append(w.Hosts, decodeHost(r, host, target))
	}
	w.Overlay = decodeOverlay(f.Get("overlay"))
	w.Key = keyless(r, f.Get("key")).File()
	w.Operator = decodeOperator(f.Get("operator"))
	w.OpenCenter = decodeOpenCenter(r, f.Get("opencenter"))
	w.EKS = decodeEKS(f.Get("eks"))
	return w
}

// keyless reports a private key that was pasted where free text is taken, and keeps it from being read.
func keyless(r *located.Reader, f located.Field) located.Field {
	if f.Given() && strings.Contains(f.Node.Text, "PRIVATE KEY") {
		// The finding has no line, so that no excerpt can show the key.
		r.Findings.Errorf(diag.Pos{File: f.Pos.File}, codes.WindowsKey, "%s, on line %d, holds a private key", f.Path, f.Pos.Line).
			Fix("keep the key in a file of its own, and give that file's path as windows.key")
		f.Node, f.Broken = nil, true
	}
	return f
}

func decodeHost(r *located.Reader, f located.Field, target Target) Host {
	address := keyless(r, f.Get("address"))
	if target != EKS {
		address = address.Required("'address: 192.0.2.41'")
	}
	// Like a BMC's, a user's name may hold what looks like a placeholder.
	user := keyless(r, f.Get("user")).Literal()
	if user.OK() {
		r.Harmless.Add(user.Pos, user.V)
	}
	return Host{
		Pos:     f.Pos,
		Name:    keyless(r, f.Get("name")).Required("'name: win01'").Text(),
		Address: address.NameOrAddress(),
		User:    user.Or("Administrator"),
		Version: readVersion(f.Get("version").Required("'version: 2022'")),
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

func decodeOpenCenter(r *located.Reader, f located.Field) OpenCenterSettings {
	return OpenCenterSettings{
		ImageID:           keyless(r, f.Get("imageID")).Text(),
		Flavor:            keyless(r, f.Get("flavor")).Text(),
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
