package cli

import (
	"errors"
	"fmt"
	"io"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"agentgen/internal/boot/serve"
)

func init() { register("", newServe) }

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
	flags, config := a.buildFlags(cmd), a.serveFlags(cmd)
	stable := cmd.Flags().Bool("stable-urls", false, "give the same URLs on every run, until 'rotate auth'")
	format := formatFlag(cmd, "text", "json")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		ctx := cmd.Context()
		server, err := a.listen(config)
		if err != nil {
			return err
		}
		defer server.Close()
		loaded, media, err := a.openMedia(cmd, flags)
		if err != nil {
			return err
		}
		defer media.Close()
		auth, err := media.Secrets(ctx)
		if err != nil {
			return buildError(err)
		}
		if *stable {
			server.DeriveSecret(auth.Token)
		}
		files, err := server.OfferAll(ctx, media)
		if err != nil {
			return buildError(err)
		}
		if *format == "json" {
			err = writeJSON(cmd.OutOrStdout(), map[string]any{"files": files})
		} else {
			err = listOffers(cmd.OutOrStdout(), files, auth.SignInLink(serviceAddress(loaded)))
		}
		if err != nil {
			return err
		}
		if loaded.Settings.AutoInstall {
			a.log.Warn("hosts that boot these images erase their installation disks with no further question, once all are ready")
		}
		a.log.Infof("Listening on %s. Keep this running while any host runs from the full ISO; Ctrl-C stops it.", server.Addr())
		return server.Serve(ctx)
	}
	return cmd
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

// listen takes the address in the flags. The caller closes the server.
func (a *app) listen(c *serve.Config) (*serve.Server, error) {
	if c.Listen == "" {
		return nil, usageErrorf("the images are credentials, so say where to offer them: --listen ADDRESS:PORT, an address of this machine that the hosts or BMCs reach")
	}
	server, err := serve.Listen(*c)
	if errors.Is(err, serve.ErrAddress) {
		return nil, withExit(exitUsage, err)
	}
	return server, err
}

func listOffers(w io.Writer, files []serve.File, signIn string) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, f := range files {
		fmt.Fprintf(table, "%s\t%s\n", f.Kind, f.URL)
	}
	fmt.Fprintf(table, "\nOnce the hosts have booted, open\n  %s\n", signIn)
	return table.Flush()
}
