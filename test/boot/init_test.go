//go:build lab

package boot

import (
	"bytes"
	"encoding/base64"
	"encoding/csv"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
	"golang.org/x/crypto/ssh"

	"agentgen/internal/boot/lab"
	"agentgen/test/registry"
)

// smallMinimums is the line of agentgen.yaml that lets the lab's guests pass.
const smallMinimums = "minimums: {master: &small {cpus: 1, memoryMiB: 768, diskGB: 8}, worker: *small, sno: *small}\n"

// initDemo runs init for the demo's cluster, with the hosts of hosts.csv.
func (s *site) initDemo(pullSecret string, flags ...string) {
	s.t.Helper()
	s.write("pull-secret.json", pullSecret)
	s.write("id_ed25519.pub", string(ssh.MarshalAuthorizedKey(s.signer.PublicKey())))
	s.run(append(strings.Fields("init --name demo --base-domain example.com --hosts hosts.csv --api-vip 192.168.111.5 --ingress-vip 192.168.111.6 "+
		"--pull-secret pull-secret.json --ssh-key id_ed25519.pub"), flags...)...)
	s.write("agentgen.yaml", s.read("agentgen.yaml")+smallMinimums)
}

// discoverRack makes the site's files from the guests' BMCs, and from the names and addresses that a person would fill in.
func (s *site) discoverRack(guests []lab.GuestState) {
	s.t.Helper()
	s.t.Setenv("BMC_PASSWORD", string(guests[0].BMC.Password))
	var bmcs []string
	for _, g := range guests {
		bmcs = append(bmcs, regexp.MustCompile(`127\.0\.0\.1:\d+`).FindString(g.BMC.Address))
	}
	s.run("discover", "--bmc", strings.Join(bmcs, ","), "--username", guests[0].BMC.Username, "--insecure")
	rows, err := csv.NewReader(strings.NewReader(s.read("hosts.csv"))).ReadAll()
	must(s.t, err)
	column := func(heading string) int { return slices.Index(rows[0], heading) }
	for i, g := range guests {
		row := rows[i+1]
		for heading, text := range map[string]string{
			"hostname": g.Name, "role": "master", "address": g.Address.String() + "/24", "gateway": "192.168.111.1", "DNS": "192.168.111.1",
			"disk": regexp.MustCompile(`serial=\S+`).FindString(row[column("disks found")]),
		} {
			row[column(heading)] = text
		}
	}
	var sheet strings.Builder
	must(s.t, csv.NewWriter(&sheet).WriteAll(rows))
	s.write("hosts.csv", sheet.String())
	s.initDemo(`{"auths":{"registry.example.com":{"auth":"ZGVtbzpkZW1v"}}}`)
	s.write("agentgen.yaml", s.read("agentgen.yaml")+"installMode: os\n")

	mac := rows[1][column("NIC 1 MAC")]
	slip := mac[:len(mac)-2] + "ee"
	s.edit("agent-config.yaml", mac, slip)
	if out, err := s.command("boot", "--check").CombinedOutput(); err == nil || !strings.Contains(string(out), "did you mean "+mac) {
		s.t.Errorf("boot --check takes the MAC %s:\n%s", slip, out)
	}
	s.edit("agent-config.yaml", slip, mac)
}

// siteFromResults is the demo's cluster as init makes it from oc-mirror's results, which alone name the release and its mirror.
func siteFromResults(t *testing.T, version string) (*site, *registry.Registry) {
	t.Helper()
	s := newSite(t)
	mirror, release := engineRelease(t, version)
	const set = "apiVersion: config.openshift.io/v1\nkind: Image%sMirrorSet\nmetadata: {name: %s-release-0}\n" +
		"spec:\n  image%[1]sMirrors:\n  - {source: " + releaseSource + "/openshift, mirrors: ['" + mirrorAddress + "/openshift']}\n"
	s.write("cluster-resources/idms-oc-mirror.yaml", fmt.Sprintf(set, "Digest", "idms"))
	s.write("cluster-resources/itms-oc-mirror.yaml", fmt.Sprintf(set, "Tag", "itms"))
	s.write("cluster-resources/signature-configmap.yaml", signatureConfigMap(t, release))
	s.write("ca.pem", mirror.CA)
	sheet := "hostname,role,MAC,address,gateway,DNS\n"
	for i := range 3 {
		sheet += fmt.Sprintf("master-%d,master,52:54:00:de:00:2%[1]d,192.168.111.2%[1]d/24,192.168.111.1,192.168.111.1\n", i)
	}
	s.write("hosts.csv", sheet)
	s.initDemo(string(mirror.PullSecret(mirrorAddress)), "--mirror", "cluster-resources", "--mirror-ca", "ca.pem")
	return s, mirror
}

func signatureConfigMap(t *testing.T, release registry.Pushed) string {
	_, digest, _ := strings.Cut(release.ByDigest, "@sha256:")
	key, err := openpgp.NewEntity("test", "", "", &packet.Config{Algorithm: packet.PubKeyAlgoEdDSA})
	must(t, err)
	var signature bytes.Buffer
	w, err := openpgp.Sign(&signature, key, nil, nil)
	must(t, err)
	fmt.Fprintf(w, `{"critical":{"image":{"docker-manifest-digest":"sha256:%s"},"identity":{"docker-reference":%q}}}`, digest, release.ByTag)
	must(t, w.Close())
	return fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\nbinaryData: {sha256-%s-1: %s}\nmetadata:\n  name: mirrored-release-signatures\n"+
		"  namespace: openshift-config-managed\n  labels: {release.openshift.io/verification-signatures: ''}\n", digest, base64.StdEncoding.EncodeToString(signature.Bytes()))
}
