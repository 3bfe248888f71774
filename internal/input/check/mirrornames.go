package check

import (
	"regexp"
	"strings"

	"agentgen/internal/shared/codes"
	"agentgen/internal/shared/plan"
)

const (
	maxRepository = 255
	hostLabel     = `[a-zA-Z0-9](?:[a-zA-Z0-9-]*[a-zA-Z0-9])?`
	pathPart      = `[a-z0-9]+(?:(?:[._]|__|-+)[a-z0-9]+)*`
)

// The installer's grammar of image names, which is older and narrower than podman's.
var (
	registryHost   = regexp.MustCompile(`^` + hostLabel + `(?:\.` + hostLabel + `)*(?::[0-9]+)?$`)
	repositoryPath = regexp.MustCompile(`^` + pathPart + `(?:/` + pathPart + `)*$`)
)

// mirrorNames reports the sources and mirrors that podman takes and the installer does not, once for each registry.
func (k *checker) mirrorNames() {
	reported := map[string]bool{}
	for _, m := range k.Mirrors {
		if strings.HasPrefix(m.Source, "*.") {
			continue
		}
		for _, name := range append([]string{m.Source}, m.Mirrors...) {
			host, _, _ := strings.Cut(name, "/")
			if problem, fix := repositoryProblem(name); problem != "" && !reported[host] {
				reported[host] = true
				k.refusef(always, m.Pos, codes.InvalidMirror, "the installer refuses %s, which %s", name, problem).WithValue(name).Fix("%s", fix)
			}
		}
	}
}

func repositoryProblem(name string) (problem, fix string) {
	host, path, hasPath := strings.Cut(name, "/")
	hostname, _, _ := strings.Cut(host, ":")
	switch {
	case strings.HasPrefix(host, "["):
		return "names its registry by an IPv6 address", "give the registry a DNS name"
	case !registryHost.MatchString(host), !hasPath && !plan.DNSName.MatchString(hostname):
		return "does not start with a lower-case host name", "correct the registry's name"
	case !hasPath:
	case !strings.ContainsAny(host, ".:") && host != "localhost":
		return "has a registry with neither a domain nor a port", "write the registry's full name, or add :443"
	case host == "index.docker.io":
		return "is an old name of Docker Hub", "write docker.io"
	case host == "docker.io" && !strings.Contains(path, "/"):
		return "is Docker Hub's short form", "write docker.io/library/" + path + " for an official image, or else the whole repository"
	case !repositoryPath.MatchString(path):
		return "has a dot, dash or underscore out of place", "start and end each part of the path with a letter or digit"
	case len(name) > maxRepository:
		return "is longer than 255 characters", "shorten it"
	}
	return "", ""
}
