package follow

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"text/tabwriter"

	"agentgen/internal/cluster"
	"agentgen/internal/shared/parallel"
	"agentgen/internal/shared/prose"
)

// The stages that only a site among others can have. Unknown is that of one whose files do not say how to ask it.
const (
	NoImage Stage = "no-image"
	Unknown Stage = "unknown"
)

// sitesAtOnce is high because a site that is switched off takes seconds to give up on. Each needs two sockets.
const sitesAtOnce = 100

// SiteStatus is one look at a site of a fleet.
type SiteStatus struct {
	Site string `json:"site"`
	Status
}

// SitesStatus is one look at several.
type SitesStatus []SiteStatus

// LookAtSites asks each site once.
func LookAtSites(ctx context.Context, sites []*cluster.Cluster) SitesStatus {
	return parallel.Map(sitesAtOnce, sites, func(c *cluster.Cluster) SiteStatus { return SiteStatus{c.FleetSite, lookAt(ctx, c)} })
}

func lookAt(ctx context.Context, c *cluster.Cluster) Status {
	if c.Dir == "" {
		return Status{Stage: Unknown, Summary: "The site's name cannot be used: see 'agentgen validate'."}
	}
	var site Site
	if err := site.Open(c); errors.Is(err, fs.ErrNotExist) {
		return Status{Stage: NoImage, Summary: "No image has been made."}
	} else if err != nil {
		return Status{Stage: Unknown, Summary: err.Error()}
	}
	f, err := site.Follower()
	if err != nil {
		return Status{Stage: Unknown, Summary: err.Error()}
	}
	if f.Service != nil {
		defer f.Service.Close()
	}
	if f.Kube != nil {
		defer f.Kube.Close()
	}
	return f.Look(ctx)
}

// Table gives a row for each site, and then how many are at each stage.
func (all SitesStatus) Table() string {
	var b strings.Builder
	table := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "SITE\tSTAGE\tSUMMARY")
	var stages []Stage
	count := map[Stage]int{}
	for _, s := range all {
		fmt.Fprintf(table, "%s\t%s\t%s\n", prose.Printable(s.Site), s.Stage, prose.Line(s.Summary))
		if count[s.Stage]++; count[s.Stage] == 1 {
			stages = append(stages, s.Stage)
		}
	}
	_ = table.Flush() // A Builder takes everything.
	slices.Sort(stages)
	var totals []string
	for _, stage := range stages {
		totals = append(totals, fmt.Sprintf("%d %s", count[stage], stage))
	}
	return fmt.Sprintf("%s\n%s: %s\n", &b, prose.Count(len(all), "site"), prose.List(totals))
}

// Unseen is an error if a site that has an image could not be asked, or did not answer.
func (all SitesStatus) Unseen() error {
	n := 0
	for _, s := range all {
		if s.Stage == Unreachable || s.Stage == Unknown {
			n++
		}
	}
	if n == 0 {
		return nil
	}
	return fmt.Errorf("%d of %s cannot be reached: 'agentgen status --site NAME' says why", n, prose.Count(len(all), "site"))
}
