package follow

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"agentgen/internal/follow/kube"
)

// OpenShift's own kinds.
var (
	clusterVersions  = kube.Ref{APIVersion: "config.openshift.io/v1", Resource: "clusterversions"}
	clusterOperators = kube.Ref{APIVersion: "config.openshift.io/v1", Resource: "clusteroperators"}
	routes           = kube.Ref{APIVersion: "route.openshift.io/v1", Resource: "routes"}
)

// settleTime is how long an operator must have stopped progressing, since many start again at once.
const settleTime = 30 * time.Second

// Cluster is what the Kubernetes API says.
type Cluster struct {
	BootstrapComplete bool   `json:"bootstrap_complete"`
	Version           string `json:"version,omitempty"`
	// Available is set once the cluster version is available, and neither failing nor progressing.
	Available bool `json:"available"`
	// Message is the cluster version's word on why it is not.
	Message   string      `json:"message,omitempty"`
	Nodes     []Component `json:"nodes"`
	Operators []Component `json:"operators"`
	// Unsettled names the operators that are progressing, or were a moment ago.
	Unsettled []string `json:"unsettled_operators,omitempty"`
	// ConsoleURL is set once the console's route is admitted. NoConsole says that the cluster was installed without one.
	ConsoleURL string `json:"console_url,omitempty"`
	NoConsole  bool   `json:"no_console,omitempty"`
}

// Component is a node or a cluster operator.
type Component struct {
	Name    string `json:"name"`
	Ready   bool   `json:"ready"`
	Message string `json:"message,omitempty"`
}

// Complete reports whether the install is over.
func (c *Cluster) Complete() bool {
	return c.BootstrapComplete && c.Available && len(c.Unsettled) == 0 && (c.ConsoleURL != "" || c.NoConsole)
}

// object has the fields that are read from any kind.
type object struct {
	Metadata kube.Meta
	Data     map[string]string
	Status   struct {
		Conditions   kube.Conditions
		Desired      struct{ Version string }
		Capabilities struct{ EnabledCapabilities, KnownCapabilities []string }
		Ingress      []struct {
			Host       string
			Conditions kube.Conditions
		}
	}
}

// readCluster takes a missing object or kind as one that the install has not reached yet.
func readCluster(ctx context.Context, client *kube.Client) (*Cluster, error) {
	var bootstrap, version object
	if err := client.Get(ctx, kube.ConfigMaps.In("kube-system").Named("bootstrap"), &bootstrap); unlessMissing(err) != nil {
		return nil, err
	}
	c := &Cluster{BootstrapComplete: bootstrap.Data["status"] == "complete"}
	if err := client.Get(ctx, clusterVersions.Named("version"), &version); unlessMissing(err) != nil {
		return nil, err
	}
	c.setVersion(&version)
	nodes, err := kube.List[object](ctx, client, kube.Nodes, "")
	if unlessMissing(err) != nil {
		return nil, err
	}
	operators, err := kube.List[object](ctx, client, clusterOperators, "")
	if unlessMissing(err) != nil {
		return nil, err
	}
	c.Nodes, c.Operators = components(nodes, nodeState), components(operators, operatorState)
	for _, o := range operators {
		if !settled(o.Status.Conditions, time.Now()) {
			c.Unsettled = append(c.Unsettled, o.Metadata.Name)
		}
	}

	// Routes come from an aggregated API, which answers 503 for much of the install.
	var console object
	if err := client.Get(ctx, routes.In("openshift-console").Named("console"), &console); unlessMissing(err) != nil && !kube.IsTransient(err) {
		return nil, err
	}
	for _, ingress := range console.Status.Ingress {
		if ingress.Conditions.True("Admitted") {
			c.ConsoleURL = "https://" + ingress.Host
		}
	}
	return c, nil
}

func unlessMissing(err error) error {
	if kube.IsNotFound(err) {
		return nil
	}
	return err
}

func (c *Cluster) setVersion(version *object) {
	conditions, capabilities := version.Status.Conditions, version.Status.Capabilities
	c.Version = version.Status.Desired.Version
	c.Available = conditions.True("Available") && conditions.Get("Failing").Status == "False" && conditions.Get("Progressing").Status == "False"
	c.NoConsole = slices.Contains(capabilities.KnownCapabilities, "Console") && !slices.Contains(capabilities.EnabledCapabilities, "Console")
	if conditions.True("Failing") {
		c.Message = conditions.Get("Failing").Message
	} else if !c.Available {
		c.Message = conditions.Get("Progressing").Message
	}
}

func components(objects []object, state func(kube.Conditions) (bool, string)) []Component {
	all := []Component{}
	for _, o := range objects {
		ready, message := state(o.Status.Conditions)
		all = append(all, Component{o.Metadata.Name, ready, strings.Join(strings.Fields(message), " ")})
	}
	return all
}

func nodeState(conditions kube.Conditions) (ready bool, message string) {
	if conditions.True("Ready") {
		return true, ""
	}
	return false, cmp.Or(conditions.Get("Ready").Message, "it has not reported yet")
}

func operatorState(conditions kube.Conditions) (ready bool, message string) {
	switch {
	case conditions.True("Degraded"):
		return false, "degraded: " + conditions.Get("Degraded").Message
	case !conditions.True("Available"):
		return false, "not available: " + cmp.Or(conditions.Get("Available").Message, "it has not reported yet")
	case conditions.True("Progressing"):
		return false, "progressing: " + conditions.Get("Progressing").Message
	}
	return true, ""
}

// settled reports whether an operator has stopped progressing. A time far ahead says only that our clock is wrong.
func settled(conditions kube.Conditions, now time.Time) bool {
	progressing := conditions.Get("Progressing")
	if progressing.Status == "" {
		return conditions.True("Available")
	}
	return progressing.Status == "False" && now.Sub(progressing.Since).Abs() > settleTime
}
