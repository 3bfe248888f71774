package engine

import (
	"maps"
	"slices"
	"strings"
	"sync"
)

// Never is the first release of what no engine has.
var Never = Release{Major: 1 << 20}

// unreadFields are the rest of what the overrides may hold: what agentgen derives, and what an AgentClusterInstall's
// annotation passes on as it is written. Each line has a mapping's path and its keys.
var unreadFields = map[Feature]string{
	{}: `
		. apiVersion baseDomain fips pullSecret sshKey additionalTrustBundle
		metadata. name
		proxy. httpProxy httpsProxy noProxy
		networking. networkType serviceNetwork clusterNetwork.cidr clusterNetwork.hostPrefix machineNetwork.cidr
		compute. name replicas hyperthreading
		controlPlane. name replicas hyperthreading
		bootstrapInPlace. installationDisk
		imageContentSources. source mirrors
		platform. none
		platform.baremetal. apiVIPs ingressVIPs clusterOSImage hosts.name hosts.role hosts.bootMACAddress hosts.bootMode
		platform.nutanix. apiVIPs ingressVIPs
		platform.vsphere. apiVIPs ingressVIPs`,
	{until: Release{4, 14}}: olderVSphere,
	{since: Release{4, 14}}: `platform.external. platformName cloudControllerManager`,
	{since: Release{4, 15}}: olderVSphere + `
		platform.vsphere. apiVIP ingressVIP
		platform.baremetal. apiVIP ingressVIP hosts.hardwareProfile
		platform.baremetal.hosts.bmc. address username password disableCertificateVerification`,
	{since: Release{4, 16}}: `imageDigestSources. source mirrors`,
	{since: Release{4, 18}}: `platform.baremetal. additionalNTPServers`,
	{since: Release{4, 19}}: `
		arbiter. name replicas hyperthreading
		platform. baremetal.loadBalancer.type vsphere.loadBalancer.type`,
	{since: Release{4, 20}}: `platform.nutanix. apiVIP ingressVIP`,
}

const olderVSphere = `platform.vsphere. vCenter username password datacenter defaultDatastore cluster network folder`

// fields gives, by path in lower case, the spans of releases that take each key. A mapping with no row of its own is
// taken whenever one of its keys is.
var fields = sync.OnceValue(func() map[string][]Feature {
	all, own := map[string][]Feature{}, map[string][]Feature{}
	add := func(path string, f Feature) {
		for path = strings.ToLower(path); path != ""; path = Parent(path) {
			all[path] = append(all[path], f)
		}
	}
	for _, row := range Settings {
		add(row.Path, Feature{since: row.Since})
		own[strings.ToLower(row.Path)] = []Feature{{since: row.Since}}
	}
	for f, text := range unreadFields {
		for line := range strings.Lines(strings.TrimSpace(text)) {
			words := strings.Fields(line)
			for _, key := range words[1:] {
				add(strings.TrimPrefix(words[0]+key, "."), f)
			}
		}
	}
	maps.Copy(all, own)
	return all
})

// Parent returns the path of the mapping that holds path.
func Parent(path string) string { return path[:max(strings.LastIndexByte(path, '.'), 0)] }

// Takes reports whether r's engine takes the key at path, given that it takes the mapping around it. Case does not matter.
func (r Release) Takes(path string) bool {
	return slices.ContainsFunc(fields()[strings.ToLower(path)], r.Has)
}

// nextTaking returns the first release after r whose engine takes the key at path, or Never.
func (r Release) nextTaking(path string) Release {
	next := Never
	for _, f := range fields()[strings.ToLower(path)] {
		if r.Before(f.since) && f.since.Before(next) {
			next = f.since
		}
	}
	return next
}

// prune deletes what r's engine would refuse, and returns a row for each setting that is lost by that.
func (r Release) prune(settings Values) (lost []Setting) {
	losesBMCs := !r.Takes(bmcPath) && len(Mappings(settings, bmcPath)) > 0
	for _, row := range Settings {
		if row.OtherWay || row.NeedsBMC && losesBMCs {
			Delete(settings, row.Path)
		}
	}
	var walk func(value any, prefix string)
	walk = func(value any, prefix string) {
		switch value := value.(type) {
		case []any:
			for _, item := range value {
				walk(item, prefix)
			}
		case Values:
			for _, key := range slices.Sorted(maps.Keys(value)) {
				if r.Takes(prefix+key) && !strings.Contains(key, ".") {
					walk(value[key], prefix+key+".")
					continue
				}
				row := rowAt(prefix + key)
				if !IsEmpty(value[key]) && value[key] != row.Default && !slices.Contains(lost, row) {
					lost = append(lost, row)
				}
				delete(value, key)
			}
		}
	}
	walk(settings, "")
	return lost
}

// rowAt returns the row of Settings for a path, or one that has only the path.
func rowAt(path string) Setting {
	if i := slices.IndexFunc(Settings, func(row Setting) bool { return strings.EqualFold(row.Path, path) }); i >= 0 {
		return Settings[i]
	}
	return Setting{Path: path}
}
