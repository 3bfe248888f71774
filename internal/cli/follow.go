package cli

import (
	"github.com/spf13/cobra"

	"agentgen/internal/follow"
	"agentgen/internal/input/manifest"
)

// siteFlags adds the flags of every command that talks to booted hosts.
func siteFlags(cmd *cobra.Command) *follow.Site {
	s := &follow.Site{}
	addressFlag(cmd, s)
	cmd.Flags().StringVar(&s.APIAddress, "api-address", "", "the Kubernetes API as IP[:PORT], when neither its name nor its VIP reaches it")
	return s
}

func addressFlag(cmd *cobra.Command, s *follow.Site) {
	cmd.Flags().StringVar(&s.Address, "address", "", "the rendezvous host as HOST[:PORT], when it is not reached at rendezvousIP:8080")
}

// reach opens the directory for s, and returns what connect makes of it.
func reach[T any](a *app, cmd *cobra.Command, s *follow.Site, connect func() (T, error)) (none T, _ error) {
	if err := readNodesFlags(cmd, s); err != nil {
		return none, err
	}
	site, err := a.load(cmd, manifest.Flags{Secrets: manifest.SecretsIfThere})
	if err != nil {
		return none, err
	}
	if !s.Nodes && cmd.Flags().Lookup(nodesFlag) != nil && follow.AddingNodes(site.Cluster) {
		a.log.Info("This directory has a node image too. For its hosts, give --nodes.")
	}
	s.Warn = a.log.Warnf
	if err := s.Open(site.Cluster); err != nil {
		return none, err
	}
	return connect()
}
