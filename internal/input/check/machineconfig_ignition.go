package check

import (
	"encoding/json"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	ignition "github.com/coreos/ignition/v2/config/v3_5"
	"github.com/coreos/ignition/v2/config/v3_5/types"
	"github.com/coreos/ignition/v2/config/validate"
	"github.com/coreos/vcontext/report"

	"agentgen/internal/cluster"
	"agentgen/internal/shared/codes"
	"agentgen/internal/shared/engine"
	"agentgen/pkg/diag"
	"agentgen/pkg/yamltree"
)

// ignitionVersions gives the first minor release of 4 whose Machine Config Operator reads each spec.
var ignitionVersions = map[string]int{"2.0.0": 0, "2.1.0": 0, "2.2.0": 0, "3.0.0": 0, "3.1.0": 0, "3.2.0": 0, "3.3.0": 13, "3.4.0": 13, "3.5.0": 19}

// releaseIsKnown reports whether the release is one whose source the tables were read in.
func (k *checker) releaseIsKnown() bool {
	r, known := engine.ParseRelease(k.ReleaseVersion())
	return known && !engine.Newest.Before(r)
}

// machineIgnition checks a MachineConfig's spec.config. Any of its values may be secret, so only a version is ever quoted.
func (k *checker) machineIgnition(spec *yamltree.Node, sure bool) {
	config := spec.Get("config")
	version := cluster.TextAt(config, "ignition", "version")
	k.mayShow(cluster.NodeAt(config, "ignition", "version"))
	read := k.ignitionVersion(posOf(spec, "config", "ignition", "version"), version, sure)
	// Spec 2 would need a library of its own, for a format that is rarely met.
	if strings.HasPrefix(version, "2.") || version == "" {
		return
	}
	before := len(k.List)
	_, isText := cluster.NodeAt(config, "ignition", "version").Value().(string)
	if !isText || !(shape{checker: k, code: codes.InvalidIgnition, sure: sure, anyCase: true}).walk(config, reflect.TypeFor[types.Config](), "spec.config") {
		return
	}
	for _, list := range []string{"files", "directories"} {
		if entries := cluster.NodeAt(config, "storage", list); entries != nil {
			for _, entry := range entries.Items {
				k.ignitionEntry(entry, list == "files", sure)
			}
		}
	}
	reported := map[diag.Pos]bool{}
	for _, d := range k.List[before:] {
		reported[d.Pos] = true
	}
	var verdict report.Report
	if read {
		_, verdict, _ = ignition.ParseCompatibleVersion(config.JSON()) // Whatever it refuses is in the report.
	} else {
		// The other mistakes should not wait for the version to be mended.
		var latest types.Config
		_ = json.Unmarshal(config.JSON(), &latest) // Its shape is known to fit.
		version = types.MaxVersion.String()
		latest.Ignition.Version = version
		verdict = validate.ValidateWithContext(latest, nil)
	}
	for _, e := range verdict.Entries {
		path, at, value := follow(config, e)
		// After a colon, a message may hold a piece of the file.
		message, _, _ := strings.Cut(e.Message, ":")
		switch key, unused := strings.CutPrefix(e.Message, "unused key "); {
		case reported[at] || value != nil && value.Kind == yamltree.Scalar && reported[value.Pos] || e.Kind == report.Info:
		case !unused:
			k.reportf(sure && e.Kind.IsFatal(), at, codes.InvalidIgnition, "Ignition says of %s: %s", path, message).Fix("%s", ignitionFix(path, version))
		case !saysNothing(value) && ignitionKeys[key]:
			k.reportf(sure, at, codes.InvalidIgnition, "Ignition %s has no %s, so it would be left out", version, path).Fix("write a later version in ignition.version")
		}
	}
}

// ignitionKeys are those of the latest spec. One of them that Ignition calls unused came after the spec that it was reading.
var ignitionKeys = keysOf(reflect.TypeFor[types.Config](), map[string]bool{})

func keysOf(t reflect.Type, keys map[string]bool) map[string]bool {
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice:
		keysOf(t.Elem(), keys)
	case reflect.Struct:
		for key, field := range fieldsOf(t) {
			keys[key] = true
			keysOf(field, keys)
		}
	}
	return keys
}

func (k *checker) ignitionVersion(at diag.Pos, version string, sure bool) bool {
	// 3.2.0 is the one that every release reads.
	const fix = "write \"ignition: {version: 3.2.0}\" under spec.config"
	minor, known := ignitionVersions[version]
	r, numbered := engine.ParseRelease(version)
	switch {
	case known && !k.releaseBefore(minor):
		return true
	case known:
		k.reportf(sure, at, codes.InvalidIgnition, "OpenShift reads Ignition %s only from 4.%d on, so the install would stall", version, minor).WithValue(version).Fix(fix)
	case version == "":
		k.reportf(sure, at, codes.InvalidIgnition, "spec.config has no ignition.version, so the install would stall").Fix(fix + ", or leave spec.config out")
	case numbered && r.Major == 3 && r.Minor > 5 && version == r.String()+".0" && !k.releaseIsKnown():
		k.Warnf(at, codes.InvalidIgnition, "no release up to %s reads Ignition %s", engine.Newest, version).WithValue(version).Fix(fix)
	case numbered && r.Major == 4:
		k.reportf(sure, at, codes.InvalidIgnition, "%s is a version of Butane and not of Ignition, so the install would stall", yamltree.QuoteKey(version)).
			WithValue(version).Fix(fix + ", or convert the Butane file with butane")
	default:
		k.reportf(sure, at, codes.InvalidIgnition, "OpenShift does not read the Ignition version %s, so the install would stall", yamltree.QuoteKey(version)).Fix(fix)
	}
	return false
}

// follow finds what an entry of Ignition's report speaks of, or the nearest thing above it.
func follow(n *yamltree.Node, e report.Entry) (path string, at diag.Pos, _ *yamltree.Node) {
	path, at = "spec.config", n.Pos
	for _, step := range e.Context.Path {
		if i, indexed := step.(int); indexed {
			if path += fmt.Sprintf("[%d]", i); n != nil && i < len(n.Items) {
				n, at = n.Items[i], n.Items[i].Pos
			}
			continue
		}
		key := fmt.Sprint(step)
		if path += "." + key; n == nil {
			continue
		}
		if i := slices.IndexFunc(n.Pairs, func(p yamltree.Pair) bool { return strings.EqualFold(p.Key, key) }); i >= 0 {
			n, at = n.Pairs[i].Value, n.Pairs[i].KeyPos
		} else {
			n = nil
		}
	}
	return path, at, n
}

func ignitionFix(path, version string) string {
	switch path[strings.LastIndex(path, ".")+1:] {
	case "source":
		return "write the content as a URL: data:;base64, and then the output of base64 -w0"
	case "path", "device":
		return "write the whole path, starting with /"
	}
	return "correct it by Ignition's specification " + version
}

// ignitionEntry applies the Machine Config Operator's own rules for a file or a directory.
func (k *checker) ignitionEntry(entry *yamltree.Node, isFile, sure bool) {
	if n := entry.Get("mode"); !n.IsNull() {
		mode, isNumber := n.Value().(int64)
		if isNumber {
			k.mayShow(n)
		}
		meant, err := strconv.ParseInt(n.Text, 8, 0)
		fix := "use a mode from 0 to 0777"
		if err == nil && meant <= 0o777 {
			fix = fmt.Sprintf("write %d, which is %#o in decimal", meant, meant)
		}
		switch {
		case isFile && mode > 0o777 && mode <= 0o7777:
			k.reportf(sure, n.Pos, codes.InvalidIgnition, "the mode %s means %#o, and OpenShift refuses a file's mode above 0777, so the install would stall", n.Text, mode).
				WithValue(n.Text).Fix("%s", fix)
		case slices.Contains([]int64{400, 440, 444, 500, 700, 750, 755, 770, 775, 777}, mode):
			k.Warnf(n.Pos, codes.InvalidIgnition, "the mode %s is read as decimal, and means %#o", n.Text, mode).WithValue(n.Text).Fix("%s", fix)
		}
	}
	const degrades = "the Machine Config Operator cannot check %s, and marks the node as degraded"
	if isFile && !saysNothing(entry.Get("append")) {
		k.Warnf(posOf(entry, "append"), codes.InvalidIgnition, degrades, "a file that is appended to").Fix("give the whole file under contents")
	}
	if source := cluster.TextAt(entry, "contents", "source"); isFile && remoteSource.MatchString(source) {
		at := posOf(entry, "contents", "source")
		k.Warnf(at, codes.InvalidIgnition, degrades, "a file that is fetched").Fix("%s", ignitionFix("source", ""))
	}
}

var remoteSource = regexp.MustCompile(`^(?:https?|tftp|s3|gs)://`)
