// Package join tells a running cluster about its Windows workers. It only adds: nothing that it finds there is removed.
package join

import (
	"context"
	"errors"
	"fmt"

	"agentgen/internal/follow/kube"
	"agentgen/internal/windows"
)

// Logger receives progress and warnings.
type Logger interface {
	Infof(format string, args ...any)
	Warnf(format string, args ...any)
}

// Action is what happened to an object.
type Action string

// The actions.
const (
	Created   Action = "created"
	Updated   Action = "updated"
	Unchanged Action = "unchanged"
)

// Change is the outcome for one object.
type Change struct {
	Resource  string `json:"resource"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
	Action    Action `json:"action"`
}

func (c Change) String() string { return fmt.Sprintf("%s/%s %s", c.Resource, c.Name, c.Action) }

// Joiner works on one cluster.
type Joiner struct {
	Client *kube.Client
	Config *windows.Config
	Log    Logger
	// OnChange is told of each object as soon as it has been dealt with.
	OnChange func(Change)
}

// object is the JSON of a Kubernetes object, or of a merge patch.
type object = windows.Object

// stored holds an object's metadata, which every type that is given to ensure embeds.
type stored struct{ Metadata kube.Meta }

func (s stored) version() string { return s.Metadata.ResourceVersion }

const writeAttempts = 10

// ensure creates fresh if there is no object at ref and fresh is not nil. Otherwise it sends the merge patch that amend
// makes from the present object, unless that is nil. It starts again if someone else writes in between.
func ensure[T interface{ version() string }](ctx context.Context, j *Joiner, ref kube.Ref, fresh object, amend func(T) (object, error)) error {
	var action Action
	var err error
	for range writeAttempts {
		if action, err = write(ctx, j.Client, ref, fresh, amend); !kube.IsConflict(err) {
			break
		}
	}
	if err != nil {
		return fmt.Errorf("%s/%s: %w", ref.Resource, ref.Name, err)
	}
	j.OnChange(Change{ref.Resource, ref.Namespace, ref.Name, action})
	return nil
}

func write[T interface{ version() string }](ctx context.Context, c *kube.Client, ref kube.Ref, fresh object, amend func(T) (object, error)) (Action, error) {
	var present T
	if err := c.Get(ctx, ref, &present); kube.IsNotFound(err) && fresh != nil {
		return Created, c.Create(ctx, ref, fresh, nil)
	} else if err != nil {
		return "", err
	}
	patch, err := amend(present)
	if err != nil || patch == nil {
		return Unchanged, err
	}
	metadata, ok := patch["metadata"].(object)
	if !ok {
		metadata = object{}
		patch["metadata"] = metadata
	}
	metadata["resourceVersion"] = present.version()
	return Updated, c.Patch(ctx, ref, patch, nil)
}

// newObject returns the object at ref with the fields of body.
func newObject(ref kube.Ref, kind string, body object) object {
	metadata, ok := body["metadata"].(object)
	if !ok {
		metadata = object{}
	}
	metadata["name"] = ref.Name
	if ref.Namespace != "" {
		metadata["namespace"] = ref.Namespace
	}
	body["apiVersion"], body["kind"], body["metadata"] = ref.APIVersion, kind, metadata
	return body
}

// errNoLinuxWorker refuses a cluster in which the system pods would have nowhere to run.
var errNoLinuxWorker = errors.New("the cluster has no Linux worker, and CoreDNS and the other system pods do not run on Windows: add one and join again. Nothing was changed")
