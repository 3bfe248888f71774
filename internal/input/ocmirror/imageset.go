package ocmirror

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"agentgen/internal/cluster"
	"agentgen/internal/input/manifest"
	"agentgen/internal/shared/codes"
	"agentgen/internal/shared/engine"
	"agentgen/internal/shared/plan"
	"agentgen/internal/shared/registry"
	"agentgen/pkg/diag"
)

type object = map[string]any

// ImageSet returns the configuration with which oc-mirror v2 copies what a valid cluster pulls: its release, its operators
// and the engine's images that agentgen.yaml names.
func ImageSet(c *cluster.Cluster) ([]byte, diag.List) {
	var findings diag.List
	if !c.Release.OK() {
		findings.Errorf(c.Release.Pos, codes.MissingField, "an image set needs the release").Fix("give --release, or set release in agentgen.yaml")
		return nil, findings
	}
	mirror := object{"platform": platform(c)}
	if catalogs := operators(c, &findings); len(catalogs) > 0 {
		mirror["operators"] = catalogs
	}
	var images []any
	for _, image := range slices.Compact(slices.Sorted(maps.Values(c.Settings.Engine.Images))) {
		images = append(images, object{"name": atSource(c, image)})
	}
	if len(images) > 0 {
		mirror["additionalImages"] = images
	}
	text, err := manifest.YAML(object{"apiVersion": "mirror.openshift.io/v2alpha1", "kind": "ImageSetConfiguration", "mirror": mirror})
	if err != nil {
		findings.Errorf(c.Pos, codes.InvalidValue, "the image set cannot be written: %v", err).Fix("save the files as UTF-8")
	}
	return []byte(text), findings
}

// atSource undoes the naming of an image at its place in a mirror.
func atSource(c *cluster.Cluster, image string) string {
	original, longest := image, 0
	for _, m := range c.Mirrors {
		for _, mirror := range m.Mirrors {
			if rest, ok := registry.CutSource(image, mirror); ok && len(mirror) > longest {
				original, longest = m.Source+rest, len(mirror)
			}
		}
	}
	return original
}

// platform names a published release by its channel, the way that oc-mirror is usually given one, and any other by its pull spec.
func platform(c *cluster.Cluster) object {
	image, version := atSource(c, c.Release.V), c.ReleaseVersion()
	repository, pulled := registry.Split(image)
	minor, known := engine.ParseRelease(version)
	channel := object{"minVersion": version, "maxVersion": version}
	switch {
	case known && strings.Contains(version, "-okd-scos."):
		channel["name"], channel["type"] = "4-stable", "okd"
	case !known || repository != registry.PublicRelease || strings.Count(version, ".") < 2:
		return object{"release": repository + pulled}
	case strings.Contains(version, "-"):
		channel["name"] = "candidate-" + minor.String()
	default:
		channel["name"] = "stable-" + minor.String()
	}
	architecture := plan.GoArch(c.Architecture())
	if tagged, _, _ := strings.Cut(image, "@"); strings.HasSuffix(tagged, "-multi") {
		architecture = "multi"
	}
	return object{"architectures": []any{architecture}, "channels": []any{channel}}
}

func operators(c *cluster.Cluster, findings *diag.List) (catalogs []any) {
	// channels has those of each package in each catalog. An empty one stands for the package's default.
	channels := map[string]map[string][]string{}
	for _, o := range c.Operators {
		image, why := catalogImage(c, o.Catalog)
		if why != "" {
			findings.Errorf(o.Pos, codes.OperatorCatalog, "the image set cannot name the catalog %s of %s: %s", o.Catalog, o.Package, why).
				Fix("name the release by its version, and put any catalog of your own into openshift/")
			continue
		}
		if channels[image] == nil {
			channels[image] = map[string][]string{}
		}
		channels[image][o.Package] = append(channels[image][o.Package], o.Channel)
	}
	for _, image := range slices.Sorted(maps.Keys(channels)) {
		var packages []any
		for _, name := range slices.Sorted(maps.Keys(channels[image])) {
			packages = append(packages, packageFilter(name, slices.Compact(slices.Sorted(slices.Values(channels[image][name])))))
		}
		catalogs = append(catalogs, object{"catalog": image, "packages": packages})
	}
	return catalogs
}

// packageFilter sets a default channel, because oc-mirror fails when the catalog's own is filtered out.
func packageFilter(name string, channels []string) object {
	if channels[0] == "" {
		return object{"name": name}
	}
	var list []any
	for _, channel := range channels {
		list = append(list, object{"name": channel})
	}
	return object{"name": name, "defaultChannel": channels[0], "channels": list}
}

// catalogImage returns where a catalog is published, or why that is not known.
func catalogImage(c *cluster.Cluster, name string) (image, why string) {
	catalog := c.CatalogFor(name)
	if copied := catalog.Copies(); copied != "" {
		name = copied
	} else if catalog.Image != "" {
		return atSource(c, catalog.Image), ""
	}
	minor, known := engine.ParseRelease(c.ReleaseVersion())
	switch published := cluster.DefaultCatalogs[name]; {
	case published == "":
		return "", "no CatalogSource gives its image"
	case !known:
		return "", "its tag follows the release's version, which is not known"
	default:
		return fmt.Sprintf("%s:v%s", published, minor), ""
	}
}
