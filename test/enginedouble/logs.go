package enginedouble

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"fmt"
	"net/http"
)

// pack makes a tar file. Writing to memory cannot fail.
func pack(files map[string][]byte) []byte {
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	for name, content := range files {
		_ = w.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: int64(len(content))})
		_, _ = w.Write(content)
	}
	_ = w.Close()
	return archive.Bytes()
}

func compress(data []byte) []byte {
	var zipped bytes.Buffer
	w := gzip.NewWriter(&zipped)
	_, _ = w.Write(data)
	_ = w.Close()
	return zipped.Bytes()
}

// downloadLogs nests archives as the engine does. An installer sends its host's logs just before the reboot.
func (s *Service) downloadLogs(r *request) answer {
	files := map[string][]byte{"cluster_metadata.json": []byte("{}"), "cluster_events.json": []byte(asJSON(s.events))}
	for _, name := range s.manifests[r.cluster.id] {
		files["openshift_"+name] = []byte("kind: Secret\n")
	}
	for _, h := range s.hosts {
		if h.stage == "Rebooting" {
			name := fmt.Sprintf("cluster_%s_%s", h.orderedRole(), h.name())
			sent := pack(map[string][]byte{"logs_host_" + h.id + "/installer.logs": []byte("Rebooting node " + h.name() + "\n")})
			files[name+".tar"] = pack(map[string][]byte{name + ".tar.gz": compress(sent)})
		}
	}
	return answer{http.StatusOK, pack(files)}
}
