package enginedouble

import (
	"crypto/sha256"
	"fmt"
)

// Tags are those of the engine's images in a payload.
var Tags = []string{
	"agent-installer-api-server", "agent-installer-node-agent", "agent-installer-orchestrator", "agent-installer-csr-approver",
}

// ReleaseFiles returns the files of a release image, by path, given its images by tag.
func ReleaseFiles(version string, images map[string]string) map[string][]byte {
	tags := []object{}
	for tag, image := range images {
		tags = append(tags, object{"name": tag, "from": object{"kind": "DockerImage", "name": image}})
	}
	return map[string][]byte{
		"release-manifests/release-metadata": []byte(asJSON(object{"kind": "cincinnati-metadata-v0", "version": version})),
		"release-manifests/image-references": []byte(asJSON(object{
			"kind": "ImageStream", "apiVersion": "image.openshift.io/v1", "metadata": object{"name": version}, "spec": object{"tags": tags},
		})),
	}
}

// Images makes up a pull spec in repository for each of Tags.
func Images(repository string) map[string]string {
	images := map[string]string{}
	for _, tag := range Tags {
		images[tag] = fmt.Sprintf("%s@sha256:%x", repository, sha256.Sum256([]byte(tag)))
	}
	return images
}
