//go:build linux

package main

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"os"
	"slices"
	"time"

	"agentgen/internal/node/host"
	"agentgen/test/enginedouble"
)

// workerConfig exists only on a host that joins a running cluster.
const workerConfig = "/run/engine-double-worker.ign"

func downloadConfig(from enginedouble.ConfigRequest) error {
	ca, err := base64.StdEncoding.DecodeString(from.CA)
	if err != nil {
		return err
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(ca)
	client := http.Client{Timeout: time.Minute, Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true}}
	resp, err := client.Get(from.URL)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return errors.New(resp.Status)
	}
	config, err := io.ReadAll(resp.Body)
	return errors.Join(err, os.WriteFile(workerConfig, config, 0o600))
}

// writeWorker does the installer's part for such a host, short of the reboot.
func writeWorker(ctx context.Context, order enginedouble.InstallOrder) error {
	if _, err := os.Stat(workerConfig); err != nil {
		return nil
	}
	var args []string
	_ = json.Unmarshal([]byte(order.InstallerArgs), &args) // There may be none.
	_, err := host.RunProgram(ctx, "coreos-installer", slices.Concat([]string{"install", "--insecure", "-i", workerConfig}, args, []string{order.BootDevice})...)
	return err
}
