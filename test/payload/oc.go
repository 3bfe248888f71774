//go:build linux

package main

import (
	"archive/tar"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"sigs.k8s.io/yaml"
)

// oc reads the release from its registry, with the logins, mirrors and CAs that the engine has.
func oc(args arguments) error {
	if slices.Contains(args, "--help") {
		fmt.Println("    --idms-file='':") // The engine looks here for the options that it may use.
		return nil
	}
	if !args.begin("adm", "release") || len(args) < 5 {
		return fmt.Errorf("the stand-in cannot do oc %s", strings.Join(args, " "))
	}
	// The engine puts the logins last, after the image.
	references, err := readRelease(args[len(args)-2], args)
	switch tag := args.option("image-for"); {
	case err != nil:
		return err
	case args[2] == "extract":
		self, err := os.ReadFile("/proc/self/exe")
		return errors.Join(err, writeFile(filepath.Join(args.option("to"), args.option("command")), self, 0o755))
	case tag == "":
		fmt.Print(references.Metadata.Name)
		return nil
	default:
		for _, t := range references.Spec.Tags {
			if t.Name == tag {
				fmt.Println(t.From.Name)
				return nil
			}
		}
		return fmt.Errorf("no image tag %q exists in the release image", tag)
	}
}

type imageReferences struct {
	Metadata struct{ Name string }
	Spec     struct {
		Tags []struct {
			Name string
			From struct{ Name string }
		}
	}
}

func readRelease(spec string, args arguments) (references imageReferences, err error) {
	img, err := pull(spec, args)
	if err != nil {
		return references, err
	}
	content := mutate.Extract(img)
	defer content.Close()
	for files := tar.NewReader(content); ; {
		header, err := files.Next()
		if err != nil {
			return references, fmt.Errorf("%s is not a release: %w", spec, err)
		}
		if header.Name == "release-manifests/image-references" {
			err = json.NewDecoder(files).Decode(&references)
			return references, err
		}
	}
}

// pull goes to a mirror only for a digest, as the real oc does.
func pull(spec string, args arguments) (v1.Image, error) {
	var set struct {
		Spec struct {
			ImageDigestMirrors []struct {
				Source  string
				Mirrors []string
			}
		}
	}
	if path := args.option("idms-file"); path != "" && strings.Contains(spec, "@") {
		if err := readYAML(path, &set); err != nil {
			return nil, err
		}
	}
	for _, m := range set.Spec.ImageDigestMirrors {
		if rest, ok := strings.CutPrefix(spec, m.Source); ok {
			spec = m.Mirrors[0] + rest
			break
		}
	}
	var logins struct{ Auths map[string]authn.AuthConfig }
	ref, err := name.ParseReference(spec)
	if err = errors.Join(err, readYAML(args.option("registry-config"), &logins)); err != nil {
		return nil, err
	}
	return remote.Image(ref, remote.WithAuth(authn.FromConfig(logins.Auths[ref.Context().RegistryStr()])))
}

func readYAML(path string, into any) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return yaml.Unmarshal(data, into)
}
