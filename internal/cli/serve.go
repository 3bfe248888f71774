package cli

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"runtime/debug"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"agentgen/internal/boot/serve"
	"agentgen/internal/input/manifest"
	"agentgen/internal/media/build"
	"agentgen/internal/shared/exit"
)

func init() { register("", newServe) }

const (
	servedImagesErase = "hosts that boot these images erase their installation disks with no further question, once all are ready"
	listening         = "Listening on %s. Keep this running while any host runs from the full ISO; Ctrl-C stops it."
)

func newServe(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve --listen ADDRESS:PORT",
		Short: "Offer the ISO, the minimal ISO and the PXE files over HTTP",
		Long: `Check the directory, then offer the ISO, the minimal ISO and the PXE files until Ctrl-C. None is written to disk.

The images hold the pull secret and the keys to the cluster, so their URLs have a secret part. Keep them as you would
a password.`,
		Example: "  agentgen serve --dir rack7 --release 4.21.0 --listen 192.0.2.5:8000",
		Args:    cobra.NoArgs,
	}
	flags, config := buildFlags(cmd), a.serveFlags(cmd)
	cmd.Flags().BoolVar(&config.Stable, "stable-urls", false, "give the same URLs on every run, until 'rotate auth'")
	format := formatFlag(cmd, "text", "json")
	nodeImageFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		ctx := cmd.Context()
		server, err := serve.Listen(*config)
		if err != nil {
			return err
		}
		defer server.Close()
		site, err := a.loadValid(cmd, *flags)
		if sites, ok := errors.AsType[*severalSites](err); ok {
			return a.serveSites(cmd, server, sites, *flags, *format)
		} else if err != nil {
			return err
		}
		media, err := a.openMedia(cmd, site, server.Folder)
		if err != nil {
			return err
		}
		defer media.Close()
		files, err := server.OfferAll(ctx, media)
		if err != nil {
			return err
		}
		if *format == "json" {
			err = writeJSON(cmd.OutOrStdout(), map[string]any{"files": files})
		} else {
			err = listOffers(cmd, media, files)
		}
		if err != nil {
			return err
		}
		if site.Settings.AutoInstall {
			a.log.Warn(servedImagesErase)
		}
		a.log.Infof(listening, server.Addr())
		return server.Serve(ctx)
	}
	return cmd
}

// siteOffer is one site's part of what "serve --format json" prints for a fleet.
type siteOffer struct {
	Site  string       `json:"site"`
	Files []serve.File `json:"files,omitempty"`
	*failure
}

// serveSites serves those sites that can be. If any cannot, that is its result once it is stopped.
func (a *app) serveSites(cmd *cobra.Command, server *serve.Server, sites *severalSites, flags manifest.Flags, format string) error {
	defer sites.pool.Close()
	var offers []siteOffer
	var served []*build.Media
	offer := func(folder *serve.Folder) ([]serve.File, error) {
		site, err := a.loadValid(cmd, flags)
		if err != nil {
			return nil, err
		}
		media, err := a.openMedia(cmd, site, folder)
		if err != nil {
			return nil, err
		}
		files, err := folder.OfferSite(cmd.Context(), media)
		if err != nil {
			return nil, err
		}
		if served = append(served, media); site.Settings.AutoInstall {
			a.log.Warn(servedImagesErase)
		}
		return files, nil
	}
	failed := a.eachSite(cmd, sites, func(name string) error {
		files, err := offer(server.NewFolder(name))
		offers = append(offers, siteOffer{name, files, newFailure(err, exit.Of(err))})
		return err
	})
	if len(served) == 0 || cmd.Context().Err() != nil {
		return failed
	}
	if err := listSiteOffers(cmd.OutOrStdout(), format, offers); err != nil {
		return err
	}
	a.log.Infof(listening, server.Addr())
	// The sites stay in memory, and the collector would otherwise let the heap grow to twice their size.
	defer debug.SetGCPercent(debug.SetGCPercent(25))
	return cmp.Or(server.ServeSites(cmd.Context(), served), failed)
}

func listSiteOffers(w io.Writer, format string, offers []siteOffer) error {
	if format == "json" {
		return writeJSON(w, map[string]any{"sites": offers})
	}
	// The table writes each cell by itself.
	out := bufio.NewWriter(w)
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, o := range offers {
		for _, f := range o.Files {
			fmt.Fprintf(table, "%s\t%s\t%s\n", o.Site, f.Kind, f.URL)
		}
	}
	return errors.Join(table.Flush(), out.Flush())
}

// serveFlags adds the flags of every command that serves images.
func (a *app) serveFlags(cmd *cobra.Command) *serve.Config {
	c := &serve.Config{Log: a.log}
	flags := cmd.Flags()
	flags.StringVar(&c.Listen, "listen", "", "the `ADDRESS:PORT` of this machine to serve the images on")
	flags.StringVar(&c.URL, "url", "", "how hosts and BMCs reach this machine, if not at --listen, such as http://files.example.com:8000")
	flags.BoolVar(&c.TLS, "tls", false, "serve HTTPS, with a self-signed certificate unless --tls-cert gives one")
	flags.StringVar(&c.CertFile, "tls-cert", "", "serve HTTPS with the certificate in this PEM `FILE`")
	flags.StringVar(&c.KeyFile, "tls-key", "", "the PEM `FILE` with the key of --tls-cert")
	cmd.MarkFlagsRequiredTogether("tls-cert", "tls-key")
	return c
}

func listOffers(cmd *cobra.Command, media *build.Media, files []serve.File) error {
	table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
	for _, f := range files {
		fmt.Fprintf(table, "%s\t%s\n", f.Kind, f.URL)
	}
	return errors.Join(table.Flush(), printLink(cmd, media, "Once the hosts have booted, open"))
}
