package follow

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"
	"time"

	"agentgen/internal/follow/kube"
	"agentgen/internal/shared/api"
	"agentgen/internal/shared/prose"
	"agentgen/internal/shared/redact"
)

// Gather writes a tar.gz of all that both APIs can tell, less what redactor removes. It returns what it could not
// get, which the archive lists too. It fails when neither API answers.
func (f *Follower) Gather(ctx context.Context, w io.Writer, redactor *redact.Redactor) (gaps []string, err error) {
	status := f.Look(ctx)
	if status.Stage == Unreachable {
		return nil, explain(ErrUnreachable, status)
	}
	zipped := gzip.NewWriter(w)
	a := &archive{tar: tar.NewWriter(zipped), redactor: redactor}
	a.addJSON("status.json", status)

	if status.ServiceError != "" {
		gaps = append(gaps, "journals and engine logs: "+status.ServiceError)
	} else if status.Service != nil {
		if gaps, err = f.gatherService(ctx, a); err != nil {
			gaps = append(gaps, "journals and engine logs: "+err.Error())
		}
	}
	if status.ClusterError != "" {
		gaps = append(gaps, "the cluster's objects: "+status.ClusterError)
	} else if status.Cluster != nil || status.Joining != nil {
		for _, ref := range []kube.Ref{clusterVersions, clusterOperators, kube.Nodes, kube.Events} {
			objects, err := kube.List[json.RawMessage](ctx, f.Kube, ref, "")
			if err != nil {
				gaps = append(gaps, ref.Resource+": "+err.Error())
				continue
			}
			a.addJSON("cluster/"+ref.Resource+".json", objects)
		}
	}
	if len(gaps) > 0 {
		a.addJSON("not-gathered.json", gaps)
	}
	return gaps, errors.Join(a.err, ctx.Err(), a.tar.Close(), zipped.Close())
}

// gatherService unpacks the service's archive into ours, and redacts it again for the secrets that only the workstation knows.
func (f *Follower) gatherService(ctx context.Context, a *archive) (gaps []string, err error) {
	r, w := io.Pipe()
	defer r.Close()
	go func() { w.CloseWithError(f.Service.Logs(ctx, w)) }()
	return a.addAll(r, api.MaxLogBytes)
}

// addAll adds the files of a tar.gz, up to limit bytes of each. It returns what was cut, here or before.
func (a *archive) addAll(r io.Reader, limit int64) (gaps []string, err error) {
	unzipped, err := gzip.NewReader(r)
	if err != nil {
		return nil, err
	}
	for files := tar.NewReader(unzipped); ; {
		header, err := files.Next()
		if errors.Is(err, io.EOF) {
			return gaps, nil
		} else if err != nil {
			return gaps, err
		}
		name := "service" + path.Clean("/"+header.Name)
		content, gap, err := api.ReadLogEnd(files, header.Size, limit)
		if err != nil {
			return gaps, fmt.Errorf("%s: %w", header.Name, err)
		}
		a.add(name, content)
		if log, isGap := strings.CutSuffix(name, api.GapSuffix); isGap {
			name, gap = log, a.redactor.String(string(content))
		}
		if gap != "" {
			gaps = append(gaps, prose.Printable(name+": "+strings.Join(strings.Fields(gap), " ")))
		}
	}
}

// archive keeps its first error.
type archive struct {
	tar      *tar.Writer
	redactor *redact.Redactor
	err      error
}

func (a *archive) addJSON(name string, v any) {
	content, err := json.MarshalIndent(v, "", "  ")
	a.err = errors.Join(a.err, err)
	a.add(name, content)
}

func (a *archive) add(name string, content []byte) {
	content = a.redactor.Bytes(content)
	if a.err == nil {
		a.err = a.tar.WriteHeader(&tar.Header{Name: "agentgen-gather/" + name, Mode: 0o644, Size: int64(len(content)), ModTime: time.Now()})
	}
	if a.err == nil {
		_, a.err = a.tar.Write(content)
	}
}
