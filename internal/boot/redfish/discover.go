package redfish

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"slices"
	"strings"

	"agentgen/internal/shared/parallel"
	"agentgen/internal/shared/prose"
)

// Server is one that Discover found, or a BMC that failed.
type Server struct {
	// BMC is the address for the host's bmc entry.
	BMC   string `json:"bmc"`
	OK    bool   `json:"ok"`
	Error string `json:"error,omitempty"`
	Hardware
	Warnings []string `json:"warnings,omitempty"`
}

// asFlags words the advice about a host's bmc entry for a command that has none.
var asFlags = strings.NewReplacer(
	"bmc.username and bmc.password", "--username and the password",
	"set bmc.disableCertificateVerification: true", "give --insecure",
	"end the address's scheme with +http", "give its address as http://HOST:PORT",
	"bmc.address", "--bmc",
)

// Discover reads every system behind the addresses, with login's user, password and trust. It only reads, and one BMC
// that fails does not stop the others.
func Discover(ctx context.Context, addresses []Address, login Target, opts Options) []Server {
	servers := slices.Concat(parallel.Map(maxParallel, addresses, func(address Address) (found []Server) {
		target := login
		target.Host, target.Address = address.Host, address
		result := visit(ctx, target, opts, func(j *job, ctx context.Context) (err error) {
			found, err = j.discover(ctx)
			return err
		})
		if !result.OK {
			found = append(found, Server{BMC: address.Spelling(), Error: asFlags.Replace(result.Error)})
		}
		if result.Warning != "" {
			found[0].Warnings = append(found[0].Warnings, result.Warning)
		}
		return found
	})...)
	servers = withoutTwins(servers)
	dropSharedMACs(servers)
	for i := range servers {
		servers[i].judge()
	}
	return servers
}

func (j *job) discover(ctx context.Context) (found []Server, err error) {
	j.begin("reading the hardware")
	systems, err := j.allSystems(ctx)
	if err != nil {
		return nil, err
	}
	for _, sys := range systems {
		h, err := j.readHardware(ctx, sys)
		if err != nil {
			return found, err
		}
		address := j.Address
		address.System = strings.TrimRight(sys.path, "/")
		found = append(found, Server{BMC: j.clean(address.Spelling()), OK: true, Hardware: *h})
	}
	return found, nil
}

// allSystems reads the system that the address names, or else each that the BMC has, as that of an enclosure does.
func (s *session) allSystems(ctx context.Context) ([]system, error) {
	if s.Address.System != "" {
		sys, err := s.findSystem(ctx)
		return []system{sys}, err
	}
	links, err := memberLinks(ctx, s, link{"/redfish/v1/Systems"})
	var systems []system
	for _, l := range links {
		sys, err := get[system](ctx, s, l.Path)
		if err != nil {
			return nil, err
		}
		u, _ := url.Parse(l.Path) // It has just been read. Some BMCs give whole URLs.
		sys.path = u.EscapedPath()
		systems = append(systems, sys)
	}
	if len(systems) == 0 {
		return nil, cmp.Or(err, errors.New("it lists no computer system: check that bmc.address is a server's BMC"))
	}
	return systems, nil
}

// withoutTwins keeps one entry for a server whose BMC answers at several of the addresses.
func withoutTwins(all []Server) (servers []Server) {
	for _, s := range all {
		twin := slices.IndexFunc(servers, func(o Server) bool {
			return len(s.NICs) > 0 && s.Serial == o.Serial && slices.EqualFunc(s.NICs, o.NICs, func(a, b NIC) bool { return a.MAC == b.MAC })
		})
		if twin < 0 {
			servers = append(servers, s)
		} else {
			servers[twin].Warnings = append(servers[twin].Warnings, s.BMC+" is the same server, which is listed once")
		}
	}
	return servers
}

// dropSharedMACs leaves out a MAC that several servers have, since it cannot tell one from another.
func dropSharedMACs(servers []Server) {
	owners := map[string]int{}
	for _, s := range servers {
		for _, n := range s.NICs {
			owners[n.MAC]++
		}
	}
	for i := range servers {
		s := &servers[i]
		s.NICs = slices.DeleteFunc(s.NICs, func(n NIC) bool {
			if owners[n.MAC] > 1 {
				s.Warnings = append(s.Warnings, "left out "+n.Slot+", whose MAC "+n.MAC+" is on "+prose.Count(owners[n.MAC], "server"))
			}
			return owners[n.MAC] > 1
		})
	}
}

// judge says what the sheet lacks for a server.
func (s *Server) judge() {
	warn := func(text string) { s.Warnings = append(s.Warnings, text) }
	for _, part := range []string{partNICs, partDisks} {
		if why, failed := s.Unread[part]; failed {
			warn("not all its " + part + " could be read: " + asFlags.Replace(why))
		}
	}
	switch {
	case !s.OK:
	case len(s.NICs) == 0:
		warn("its row has no MAC: power the server on and ask again, or fill one in")
	case !slices.ContainsFunc(s.NICs, func(n NIC) bool { return n.Link == "up" }):
		warn("no NIC is known to have a link: power the server on and ask again, or write up and down in its link columns")
	}
}
