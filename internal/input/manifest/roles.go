package manifest

import (
	"encoding/base64"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"agentgen/internal/cluster"
	"agentgen/internal/cluster/located"
	"agentgen/internal/shared/codes"
	"agentgen/internal/shared/plan"
	"agentgen/pkg/yamltree"
)

// readRoles reads what the installed systems get. A role's own settings replace those under all, and its kernel
// arguments follow them.
func (l *loader) readRoles(f field) {
	all := readSetup(f.Get("all"))
	l.c.Setups, l.c.SetupsAt = map[plan.Role]cluster.Setup{}, map[plan.Role]cluster.Value[bool]{}
	for _, role := range plan.Roles {
		section := f.Get(string(role))
		own := readSetup(section)
		own.Encryption, own.Containers = cluster.First(own.Encryption, all.Encryption), cluster.First(own.Containers, all.Containers)
		own.KernelArguments.Items = slices.Concat(all.KernelArguments.Items, own.KernelArguments.Items)
		l.c.Setups[role], l.c.SetupsAt[role] = own, cluster.At(!section.Empty(), section.Pos)
	}
}

func readSetup(f field) cluster.Setup {
	return cluster.Setup{
		Encryption:      readEncryption(f.Get("encryption")),
		Containers:      readContainerStorage(f.Get("containerStorage")),
		KernelArguments: located.ListOf(f.Get("kernelArguments"), readKernelArgument),
	}
}

func readEncryption(f field) cluster.Value[plan.Encryption] {
	const example = "tang: [{url: http://tang.example.com:7500, thumbprint: ...}]"
	if !f.Given() {
		if f.Node != nil {
			f.Errorf(codes.MissingField, "%s is empty", f.Path).Fix("write tpm, none, or under it: %s", example)
		}
		return cluster.Value[plan.Encryption]{Pos: f.Pos}
	}
	if f.Node.Kind == yamltree.Scalar {
		return located.Parsed(f, func(text string) (plan.Encryption, bool) {
			tpm := slices.Contains([]string{"tpm", "tpm2", "tpmv2"}, strings.ToLower(text))
			return plan.Encryption{TPM: tpm}, tpm || strings.EqualFold(text, "none")
		}, f.MustBe("tpm, none, or a list of servers under tang", "for Tang, write under it: "+example))
	}
	tang := f.Get("tang").Required(example + `, or write "encryption: tpm"`)
	servers := located.ListOf(tang, readTangServer)
	if tang.Given() && servers.State == cluster.Absent {
		tang.Errorf(codes.MissingField, "%s lists no server", tang.Path).Fix("write %s", example)
	}
	if servers.State != cluster.Given {
		return cluster.InvalidAt[plan.Encryption](f.Pos)
	}
	return cluster.At(plan.Encryption{Tang: servers.Values()}, f.Pos)
}

func readTangServer(f field) cluster.Value[plan.TangServer] {
	const ask = "what tang-show-keys prints on the server"
	address, print := f.Get("url").Required("url: http://tang.example.com:7500").URL(), f.Get("thumbprint").Required("thumbprint, which is "+ask)
	if u, err := url.Parse(string(address.V)); address.OK() && (err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" || strings.ContainsAny(string(address.V), " #?")) {
		f.Get("url").Errorf(codes.InvalidValue, "%s.url is not a plain http or https URL", f.Path).Fix("write it as http://tang.example.com:7500")
		address.State = cluster.Invalid
	}
	thumbprint := located.Parsed(print, func(text string) (string, bool) {
		sum, err := base64.RawURLEncoding.DecodeString(text)
		return text, err == nil && (len(sum) == 20 || len(sum) == 32)
	}, print.MustBe("27 or 43 letters, digits, hyphens and underscores", "copy "+ask))
	if !address.OK() || !thumbprint.OK() {
		return cluster.InvalidAt[plan.TangServer](f.Pos)
	}
	return cluster.At(plan.TangServer{URL: plan.Secret(strings.TrimRight(string(address.V), "/")), Thumbprint: thumbprint.V}, f.Pos)
}

// leastRootGB is the least that OpenShift's manual leaves to the system beside a data partition.
const leastRootGB = 27

func readContainerStorage(f field) cluster.Value[plan.ContainerStorage] {
	disk, root := readDevice(f.Get("disk")), f.Get("rootGB").Between(leastRootGB, 100_000)
	if disk.OK() && root.OK() {
		f.Errorf(codes.InvalidValue, "%s has both disk and rootGB", f.Path).Fix("keep disk for a disk of its own, or rootGB for a partition of the installation disk")
		return cluster.InvalidAt[plan.ContainerStorage](f.Pos)
	}
	if root.State != cluster.Absent {
		return cluster.Retype(root, plan.ContainerStorage{RootGB: root.V})
	}
	return cluster.Retype(disk, plan.ContainerStorage{Disk: disk.V})
}

var (
	devicePath    = regexp.MustCompile(`^/dev/[\w/:.,+@#=-]+$`)
	partitionPath = regexp.MustCompile(`(-part\d+|^/dev/([shv]|xv)d[a-z]+\d+|^/dev/nvme\d+n\d+p\d+)$`)
)

// readDevice reads the path of a whole disk.
func readDevice(f field) cluster.Value[string] {
	return located.Parsed(f, func(text string) (string, bool) {
		return text, devicePath.MatchString(text) && path.Clean(text) == text && !partitionPath.MatchString(text)
	}, f.MustBe("the path of a whole disk", "write one such as /dev/disk/by-path/pci-0000:3b:00.0-scsi-0:2:1:0, as the install page shows it"))
}

// dropDayOne leaves out what only a cluster's install applies.
func (l *loader) dropDayOne() {
	for _, f := range l.dayOneFields {
		f.Ignore("only the install mode openshift uses it")
	}
	l.c.Operators, l.c.Setups, l.c.SetupsAt = nil, nil, nil
}
