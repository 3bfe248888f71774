package manifest

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"agentgen/internal/cluster"
	"agentgen/internal/cluster/located"
	"agentgen/internal/shared/codes"
	"agentgen/internal/shared/plan"
	"agentgen/pkg/yamltree"
)

var channelName = regexp.MustCompile(`^\w[\w.+-]*$`)

// readOperators reads that list of agentgen.yaml. settleOperators fills in what depends on other files.
func (l *loader) readOperators(f field) {
	items, _ := f.Items()
	for _, item := range items {
		if o, ok := readOperator(item); ok {
			l.c.Operators = append(l.c.Operators, o)
		}
	}
}

func readOperator(f field) (o cluster.Operator, ok bool) {
	o = cluster.Operator{Pos: f.Pos, Asked: true, Approval: "Automatic"}
	if f.Node.Kind == yamltree.Scalar {
		name := readShortName(f)
		o.Package = name.V
		return o, name.OK()
	}
	name, pkg := readShortName(f.Get("name")), readObjectName(f.Get("package"))
	switch {
	case name.State == cluster.Absent && pkg.State == cluster.Absent && !f.Doubtful():
		f.Errorf(codes.MissingField, "%s has no name and no package", f.Path).Fix("add a name such as lvm, or the operator's package and channel")
	case name.OK() && pkg.OK() && name.V != pkg.V:
		f.Get("package").Errorf(codes.InvalidValue, "the package of this operator is %s, not %q", name.V, pkg.V).WithValue(pkg.V).Fix("give either name or package")
	}
	id := cluster.First(name, pkg)
	o.Package, o.Catalog = id.V, readObjectName(f.Get("catalog")).V
	o.Channel = located.Parsed(f.Get("channel"), func(text string) (string, bool) { return text, channelName.MatchString(text) },
		f.Get("channel").MustBe("the name of a channel", "write it as the catalog does, such as stable")).V
	o.Namespace = located.Parsed(f.Get("namespace"), func(text string) (string, bool) {
		return text, plan.DNSName.MatchString(text) && !strings.Contains(text, ".")
	}, f.Get("namespace").MustBe("the name of a namespace", "use lower-case letters, digits and hyphens")).V
	o.AllNamespaces = f.Get("allNamespaces").Bool().V
	o.Approval = f.Get("approval").OneOf("Automatic", "Manual").Or(o.Approval).V
	roles := located.ListOf(f.Get("roles"), func(role field) cluster.Value[string] { return role.OneOf(string(plan.Master), string(plan.Worker)) })
	for _, role := range plan.Roles {
		if slices.Contains(roles.Values(), string(role)) {
			o.Roles, o.ChosenRoles = append(o.Roles, role), true
		}
	}
	o.Disks = located.ListOf(f.Get("disks"), readDevice).Values()
	if known, _ := cluster.Known(o.Package); id.OK() && !known.ByRole && o.ChosenRoles {
		f.Get("roles").Warnf(codes.IgnoredField, "roles has no effect: agentgen does not place the work of %s", o.Package).Fix("remove it")
		o.Roles, o.ChosenRoles = nil, false
	}
	if id.OK() && o.Package != plan.LVMStorage && len(o.Disks) > 0 {
		f.Get("disks").Warnf(codes.IgnoredField, "disks has no effect: only lvm takes disks, and this is %s", o.Package).Fix("remove it")
		o.Disks = nil
	}
	return o, id.OK()
}

// readShortName returns the package that a short name stands for.
func readShortName(f field) cluster.Value[string] {
	var names []string
	for _, k := range cluster.KnownOperators {
		names = append(names, k.Names[0])
	}
	fix := `give any other operator as "package: NAME", with its channel`
	if meant := yamltree.Suggest(f.Raw().V, names); meant != "" {
		fix = "did you mean " + meant + "? Else " + fix
	}
	return located.Parsed(f, func(text string) (string, bool) {
		k, ok := cluster.Known(text)
		return k.Package, ok
	}, f.MustBe(located.WordList(names), fix))
}

func readObjectName(f field) cluster.Value[string] {
	return located.Parsed(f, func(text string) (string, bool) { return text, plan.DNSName.MatchString(text) },
		f.MustBe("a Kubernetes name", "use lower-case letters, digits, hyphens and dots"))
}

// settleOperators gives each operator its catalog and defaults, and adds those that openshift/ subscribes to.
func (l *loader) settleOperators() {
	c := l.c
	for i := range c.Operators {
		o := &c.Operators[i]
		known, _ := cluster.Known(o.Package)
		catalog := c.CatalogFor(cmp.Or(o.Catalog, cluster.RedHatCatalog))
		o.Catalog, o.CatalogNamespace = catalog.Name, catalog.Namespace
		o.Channel = cmp.Or(o.Channel, c.ChannelOf(known))
		o.Namespace, o.AllNamespaces = cmp.Or(o.Namespace, known.Namespace, cluster.GlobalOperators), o.AllNamespaces || known.AllNamespaces
		if known.ByRole && !o.ChosenRoles {
			o.Roles = c.WorkloadRoles()
		}
		o.EngineName = c.EngineNameOf(*o)
	}
	for _, m := range c.Manifests {
		if m.Is("operators.coreos.com", "Subscription") {
			spec := func(key string) string { return cluster.TextAt(m.Doc, "spec", key) }
			c.Operators = append(c.Operators, cluster.Operator{Pos: m.Doc.Pos, CatalogNamespace: spec("sourceNamespace"), Operator: plan.Operator{
				Package: spec("name"), Channel: spec("channel"), Catalog: spec("source"), Namespace: cluster.TextAt(m.Doc, "metadata", "namespace"),
			}})
		}
	}
}
