package openshift

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path"
	"strings"

	"agentgen/internal/shared/api"
)

// Journals gives the journalctl arguments that choose each program's entries on a host, by file name.
func Journals() map[string][]string {
	return map[string][]string{
		// The agent and the installer tag their entries, in whichever container they run.
		"agent.log":     {"TAG=agent", "+", "_SYSTEMD_UNIT=" + agentUnit},
		"installer.log": {"TAG=installer"},
		"bootkube.log":  {"--unit=bootkube.service"},
		"kubelet.log":   {"--unit=kubelet.service"},
	}
}

// Logs implements backend.Backend.
func (b *reconciler) Logs(ctx context.Context) map[string][]byte {
	logs := map[string][]byte{}
	for name, unit := range map[string]string{"engine-service.log": serviceUnit, "engine-db.log": dbUnit, "engine-agent.log": agentUnit} {
		text, err := b.sys.run(ctx, "journalctl", "--unit="+unit, "--output=short-iso", "--all", "--no-pager", "--quiet")
		if text != "" {
			logs[name] = []byte(b.board.hide.String(text))
		}
		if err != nil {
			logs[api.GapFile(name)] = fmt.Appendf(nil, "Cannot read all of the log: %v.\n", err)
		}
	}
	if b.launcher.launched.Load() {
		if err := b.addUploads(ctx, logs); err != nil {
			logs[api.GapFile(uploadsDir)] = fmt.Appendf(nil, "Cannot get all the logs that the hosts sent to the engine: %v.\n", err)
		}
	}
	return logs
}

const (
	uploadsDir = "uploads"
	// maxNesting is how many archives lie within one another at most: the cluster's, a host's two, and bootstrap's.
	maxNesting = 4
)

// addUploads adds the logs that the engine has been sent. They are all that is left of a host that has rebooted.
func (b *reconciler) addUploads(ctx context.Context, logs map[string][]byte) error {
	var clusters []struct{ ID string }
	err := b.client.get(ctx, "/clusters", &clusters)
	if err != nil || len(clusters) == 0 {
		return err
	}
	var archive []byte
	if err := b.client.call(ctx, http.MethodGet, "/clusters/"+clusters[0].ID+"/logs", nil, &archive); err != nil {
		if isNotFound(err) {
			return nil
		}
		return err
	}
	return unpackLogs(bytes.NewReader(archive), uploadsDir, logs, maxNesting)
}

// unpackLogs takes the logs out of a tar file and out of those within it, since a packed one could not be redacted.
// It leaves all else, which includes the manifests with their Secrets.
func unpackLogs(r io.Reader, dir string, logs map[string][]byte, depth int) error {
	var failed error
	for files := tar.NewReader(r); ; {
		header, err := files.Next()
		if errors.Is(err, io.EOF) {
			return failed
		} else if err != nil {
			return errors.Join(failed, fmt.Errorf("%s: %w", dir, err))
		}
		name := dir + path.Clean("/"+header.Name)
		switch inner, zipped := strings.CutSuffix(name, ".tar.gz"); {
		case header.Typeflag != tar.TypeReg:
		case path.Ext(name) == ".log", path.Ext(name) == ".logs":
			var gap string
			if logs[name], gap, err = api.ReadLogEnd(files, header.Size, api.MaxLogBytes); gap != "" {
				logs[api.GapFile(name)] = []byte(gap)
			}
		case depth > 1 && zipped:
			var plain io.Reader
			if plain, err = gzip.NewReader(files); err == nil {
				err = unpackLogs(plain, inner, logs, depth-1)
			}
		case depth > 1 && path.Ext(name) == ".tar":
			err = unpackLogs(files, strings.TrimSuffix(name, ".tar"), logs, depth-1)
		}
		failed = errors.Join(failed, err)
	}
}
