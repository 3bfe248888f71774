package scaffold

import (
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"strconv"
	"strings"

	"agentgen/internal/cluster"
	"agentgen/internal/input/manifest"
	"agentgen/internal/shared/plan"
	"agentgen/pkg/diag"
	"agentgen/pkg/yamltree"
)

// Question is one thing that a directory is made from. It is answered by its flag, or on a terminal.
type Question struct {
	Flag, Help string
	// Type names the answer in the command's help.
	Type string
	// Set takes an answer. Its error never repeats the text, which may be a secret pasted in the wrong place.
	Set func(string) error
	// wanted says whether the question is worth asking, given the answers so far, and required whether it needs an answer.
	wanted, required func() bool
}

// Answer takes the values of the question's flag: all of them for a list, and otherwise the last.
func (q Question) Answer(values []string) error {
	switch {
	case len(values) == 0:
		return nil
	case q.Type == "cidrs" || q.Type == "ips" || q.Type == "hosts":
		return q.Set(strings.Join(values, ","))
	}
	return q.Set(values[len(values)-1])
}

// Questions returns those that fill in o, in the order in which they are asked. The sheet is not among them.
func (o *Options) Questions() []Question {
	questions := o.plainQuestions()
	for i, q := range questions {
		questions[i].Set = func(answer string) error {
			before := *o
			if err := q.Set(answer); err != nil {
				*o = before
				return err
			}
			// Copies of o keep the map that they have.
			o.answers = with(o.answers, q.Flag, answer)
			return nil
		}
	}
	return questions
}

func with[K comparable, V any](m map[K]V, key K, value V) map[K]V {
	grown := map[K]V{}
	maps.Copy(grown, m)
	grown[key] = value
	return grown
}

// Answered reports whether a flag, the terminal or the sheet has answered a question.
func (o *Options) Answered(name string) bool {
	_, given := o.answers[name]
	return given || o.cells[flag(name)] != diag.Pos{}
}

func (o *Options) plainQuestions() []Question {
	yes, no := func() bool { return true }, func() bool { return false }
	whole := func() bool { return !o.HostsOnly }
	unlisted := func() bool { return whole() && len(o.Hosts) == 0 }
	dynamic := func() bool { return o.leader() == nil }
	several := func() bool { return whole() && o.replicas()[plan.Master] > 1 }
	untimed := func() bool { return whole() && len(o.timeSources()) == 0 }
	hasVIP := func() bool { return len(o.APIVIPs) > 0 }
	return []Question{
		{"name", "the cluster's name, such as prod1", "name", setText(&o.Name), whole, yes},
		{"base-domain", "the DNS domain above the cluster, such as example.com", "domain", setText(&o.BaseDomain), whole, yes},
		{"release", "the OpenShift version, such as 4.21.0, or a pull spec", "release", setText(&o.Release), whole, no},
		{"architecture", "the architecture: amd64 (the default) or arm64", "arch", setText(&o.Architecture), whole, no},
		{"control-planes", "the number of control plane hosts (default 3, or as the sheet has)", "number", setCount(&o.ControlPlanes), unlisted, no},
		{"workers", "the number of workers (default 0, or as the sheet has)", "number", setCount(&o.Workers), unlisted, no},
		{"machine-network", "the hosts' subnet, such as 192.0.2.0/24, or one of each family", "cidrs",
			setList(&o.MachineNetworks, netip.ParsePrefix, "a network such as 192.0.2.0/24"), func() bool { return whole() && dynamic() }, yes},
		{"rendezvous-ip", "the address of the control plane host that leads the install", "ip", o.setRendezvous, dynamic, yes},
		{"api-vip", "an unused address for the API; without one, you provide a load balancer", "ips", setAddrs(&o.APIVIPs), several, no},
		{"ingress-vip", "an unused address for applications", "ips", setAddrs(&o.IngressVIPs), hasVIP, yes},
		{"gateway", "the gateway of static hosts whose rows give none", "ips", setAddrs(&o.Gateways), no, no},
		{"dns", "the name servers of static hosts whose rows give none", "ips", setAddrs(&o.DNS), no, no},
		{"ntp", "time servers", "hosts", setList(&o.NTP, func(s string) (string, error) { return s, nil }, ""), untimed, no},
		{"pull-secret", "the file that holds the pull secret", "file", setFile(&o.PullSecret), whole, no},
		{"ssh-key", "the file that holds the SSH public key, such as ~/.ssh/id_ed25519.pub", "file", setFile(&o.SSHKey), whole, no},
	}
}

// Missing returns the flags that must still be given.
func Missing(questions []Question, answered func(flag string) bool) []string {
	var flags []string
	for _, q := range questions {
		if !answered(q.Flag) && q.wanted() && q.required() {
			flags = append(flags, "--"+q.Flag)
		}
	}
	return flags
}

func setText(to *string) func(string) error {
	return func(s string) error {
		*to = strings.TrimSpace(s)
		return nil
	}
}

func setCount(to **int) func(string) error {
	return func(s string) error {
		n, err := strconv.Atoi(s)
		if err != nil || n < 0 {
			return errors.New("give a whole number")
		}
		*to = &n
		return nil
	}
}

// setList takes the items of an answer, which commas or spaces separate, if all of them parse.
func setList[T any](to *[]T, parse func(string) (T, error), example string) func(string) error {
	return func(s string) error {
		var list []T
		for word := range strings.FieldsSeq(strings.ReplaceAll(s, ",", " ")) {
			v, err := parse(word)
			if err != nil {
				return errors.New("give " + example)
			}
			list = append(list, v)
		}
		*to = list
		return nil
	}
}

func setAddrs(to *[]netip.Addr) func(string) error {
	return setList(to, netip.ParseAddr, "an address such as 192.0.2.10")
}

func (o *Options) setRendezvous(s string) (err error) {
	if o.RendezvousIP, err = netip.ParseAddr(s); err != nil {
		return errors.New("give one address, such as 192.0.2.10")
	}
	return nil
}

func setFile(to *plan.Secret) func(string) error {
	return func(path string) error {
		data, err := ReadFile(path)
		*to = plan.Secret(yamltree.DecodeText(data))
		return err
	}
}

// ReadFile reads a file whose path a person typed. Its error does not repeat the path.
func ReadFile(path string) ([]byte, error) {
	data, err := manifest.ReadFile(cluster.Resolve("", path))
	if err != nil {
		return nil, fmt.Errorf("give the path of a file that can be read: %w", err)
	}
	return data, nil
}
