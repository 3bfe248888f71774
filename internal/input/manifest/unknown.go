package manifest

import (
	"strings"

	"agentgen/internal/shared/codes"
	"agentgen/pkg/yamltree"
)

// homes says where keys belong that are often indented wrongly or put in the wrong file.
var homes = map[string]string{
	"machineNetwork":        "under networking",
	"clusterNetwork":        "under networking",
	"serviceNetwork":        "under networking",
	"networkType":           "under networking",
	"hostPrefix":            "beside cidr in a clusterNetwork item",
	"apiVIPs":               "under the platform's name in install-config.yaml, or in the AgentClusterInstall's spec",
	"ingressVIPs":           "under the platform's name in install-config.yaml, or in the AgentClusterInstall's spec",
	"apiVIP":                "under the platform's name in install-config.yaml, or in the AgentClusterInstall's spec",
	"ingressVIP":            "under the platform's name in install-config.yaml, or in the AgentClusterInstall's spec",
	"baremetal":             "under platform",
	"none":                  "under platform",
	"replicas":              "under controlPlane, arbiter or a compute item",
	"architecture":          "under controlPlane, arbiter or a compute item",
	"httpProxy":             "under proxy",
	"httpsProxy":            "under proxy",
	"noProxy":               "under proxy",
	"mirrors":               "beside source in an imageDigestSources item",
	"baseDomain":            "at the top of install-config.yaml",
	"controlPlane":          "at the top of install-config.yaml",
	"compute":               "at the top of install-config.yaml",
	"networking":            "at the top of install-config.yaml",
	"pullSecret":            "at the top of install-config.yaml",
	"sshKey":                "at the top of install-config.yaml",
	"fips":                  "at the top of install-config.yaml",
	"proxy":                 "at the top of install-config.yaml",
	"imageDigestSources":    "at the top of install-config.yaml",
	"imageContentSources":   "at the top of install-config.yaml",
	"additionalTrustBundle": "at the top of install-config.yaml",
	"rendezvousIP":          "at the top of agent-config.yaml",
	"additionalNTPSources":  "at the top of agent-config.yaml",
	"bootArtifactsBaseURL":  "at the top of agent-config.yaml",
	"minimalISO":            "at the top of agent-config.yaml",
	"hosts":                 "at the top of agent-config.yaml",
	"rootDeviceHints":       "in a host, beside its interfaces",
	"networkConfig":         "in a host, beside its interfaces",
	"deviceName":            "under a host's rootDeviceHints",
	"macAddress":            "beside name in an item of a host's interfaces",
	"routes":                "inside networkConfig (or an NMStateConfig's config), beside its interfaces",
	"dns-resolver":          "inside networkConfig (or an NMStateConfig's config), beside its interfaces",
	"kernelArguments":       "in agentgen.yaml",
	"release":               "in agentgen.yaml",
	"windows":               "in agentgen.yaml",
}

// unknown reports a key that the object does not have, and remembers which known key it may stand for.
func (o *object) unknown(p *yamltree.Pair) {
	findings, key := &o.l.findings, o.showKey(p)
	message := "unknown key " + key
	if o.path != "" {
		message += " in " + o.path
	}
	var unused []string
	for i, k := range o.keys {
		if o.pairs[i] == nil {
			unused = append(unused, k)
		}
	}
	word, _, joined := strings.Cut(p.Key, ":")
	meant, home := yamltree.Suggest(word, unused), homes[p.Key]
	// A key with a home of its own is misplaced, unless it is within a letter or two of one that belongs here.
	if home != "" && len(meant) != len(word)+1 && len(meant) != len(word)-1 {
		meant = ""
	}
	report, fix := findings.Errorf, ""
	switch {
	case meant != "" && joined:
		fix = "put a space after the colon of " + meant
	case meant != "":
		message, fix = message+`; did you mean "`+meant+`"?`, "rename it to "+meant
	case home != "":
		fix = "move it: " + p.Key + " belongs " + home
		o.l.misplaced[p.Key] = true
	case p.Value.Anchors:
		findings.Warnf(p.KeyPos, codes.UnknownKey, "%s: only its anchors are used", message).
			Fix("move each anchor to its first use, if openshift-install must read this file too")
		return
	case o.lenient:
		report, message, fix = findings.Warnf, message+" has no effect", "remove it, or check its spelling and indentation"
	default:
		fix = "remove it, or use one of: " + strings.Join(o.keys, ", ")
	}
	report(p.KeyPos, codes.UnknownKey, "%s", message).WithValue(strings.Trim(key, `"`)).Fix("%s", fix)
	o.doubtful = true
	if meant != "" {
		o.misspelt[o.index(meant)] = true
	}
}

// showKey quotes an unknown key, unless a stray comma or a missing colon may have made it out of a password.
func (o *object) showKey(p *yamltree.Pair) string {
	if word, _, cut := strings.Cut(p.Key, " "); cut && isSecretKey(word) {
		return yamltree.QuoteKey(word + " ...")
	}
	if p.Value.IsNull() && o.index("password") >= 0 {
		return yamltree.QuoteKey("...")
	}
	return yamltree.QuoteKey(p.Key)
}
