package join

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"agentgen/internal/follow/kube"
	"agentgen/internal/shared/prose"
	"agentgen/internal/windows"
)

var subscriptions = kube.Ref{APIVersion: "operators.coreos.com/v1alpha1", Resource: "subscriptions", Namespace: windows.Namespace}

// versionAnnotation is set on a node once the operator has finished with it.
const versionAnnotation = "windowsmachineconfig.openshift.io/version"

const pollInterval = 2 * time.Second

// waiter follows the operator, and says each thing once.
type waiter struct {
	*Joiner
	said map[string]bool
	// pending describes the hosts that are not ready.
	pending     []string
	lastWarning string
}

// Wait returns when every host is a ready node of the OpenShift cluster, and meanwhile logs the operator's events.
// It outlasts an API server that comes and goes.
func (j *Joiner) Wait(ctx context.Context, timeout time.Duration) error {
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	w := &waiter{Joiner: j, said: map[string]bool{}}
	var unreachable error
	for {
		switch err := w.poll(limited); {
		case err == nil && len(w.pending) == 0:
			return nil
		case limited.Err() != nil:
		case err != nil && !kube.IsTransient(err):
			return err
		default:
			if err != nil && unreachable == nil {
				j.Log.Warnf("%v; trying again", err)
			}
			unreachable = err
		}
		select {
		case <-limited.Done():
			return cmp.Or(ctx.Err(), w.gaveUp(timeout, unreachable))
		case <-time.After(pollInterval):
		}
	}
}

func (w *waiter) gaveUp(timeout time.Duration, unreachable error) error {
	if unreachable != nil {
		return fmt.Errorf("gave up after %s: %w", timeout, unreachable)
	}
	causes := append([]string{"gave up after " + timeout.String()}, w.pending...)
	if w.lastWarning != "" {
		causes = append(causes, "the last warning was "+w.lastWarning)
	}
	return fmt.Errorf("%s. The operator keeps trying; 'agentgen windows check' finds most causes", strings.Join(causes, "; "))
}

func (w *waiter) poll(ctx context.Context) error {
	nodes, err := listNodes(ctx, w.Client, "windows")
	if err != nil {
		return err
	}
	w.showEvents(ctx)
	w.pending = nil
	for _, h := range w.Config.Hosts {
		state, ready := stateOf(nodeOf(nodes, h))
		line := h.Name.V + " " + state
		if w.isNew(line) {
			w.Log.Infof("%s", line)
		}
		if !ready {
			w.pending = append(w.pending, line)
		}
	}
	if len(w.pending) > 0 {
		w.showSubscription(ctx)
	}
	return nil
}

func stateOf(n node, exists bool) (state string, ready bool) {
	condition := n.Status.Conditions.Get("Ready")
	switch {
	case !exists:
		return "is not a node yet", false
	case condition.Status != "True":
		return strings.TrimSuffix("is not Ready: "+prose.Line(condition.Message), ": "), false
	case n.Spec.Unschedulable && n.Metadata.Annotations[versionAnnotation] == "":
		// The operator cordons a node while it works on it. A cordon after that is someone's choice.
		return "is still being configured", false
	}
	return "is Ready", true
}

func (w *waiter) isNew(key string) bool {
	seen := w.said[key]
	w.said[key] = true
	return !seen
}

func (w *waiter) warn(line string) {
	w.lastWarning = line
	w.Log.Warnf("%s", line)
}

// showEvents passes over its own failure: the nodes decide the outcome.
func (w *waiter) showEvents(ctx context.Context) {
	type event struct {
		Type, Reason, Message, LastTimestamp, EventTime string
		InvolvedObject                                  struct{ Kind, Name string }
	}
	events, err := kube.List[event](ctx, w.Client, kube.Events.In(windows.Namespace), "")
	if kube.IsDenied(err) && w.isNew("denied") {
		w.Log.Warnf("cannot show the operator's events: %v", err)
	}
	slices.SortStableFunc(events, func(a, b event) int {
		return cmp.Compare(cmp.Or(a.LastTimestamp, a.EventTime), cmp.Or(b.LastTimestamp, b.EventTime))
	})
	for _, e := range events {
		line := prose.Line(fmt.Sprintf("%s %s: %s: %s", e.InvolvedObject.Kind, e.InvolvedObject.Name, e.Reason, e.Message))
		switch {
		case !w.isNew(line):
		case e.Type == "Warning":
			w.warn(line)
		default:
			w.Log.Infof("%s", line)
		}
	}
}

// showSubscription explains an operator that never starts, and so has no events.
func (w *waiter) showSubscription(ctx context.Context) {
	type subscription struct {
		Status struct{ Conditions kube.Conditions }
	}
	found, err := kube.List[subscription](ctx, w.Client, subscriptions, "")
	if line := "the operator has no Subscription: " + fixWithRender; err == nil && len(found) == 0 && w.isNew(line) {
		w.warn(line)
	}
	for _, s := range found {
		for _, c := range s.Status.Conditions {
			line := prose.Line(fmt.Sprintf("the operator's Subscription reports %s: %s %s", c.Type, c.Reason, c.Message))
			if stuck := c.Reason == "RequiresApproval" || strings.HasSuffix(c.Type, "Failed") || c.Type == "CatalogSourcesUnhealthy"; stuck && c.Status == "True" && w.isNew(line) {
				w.warn(line)
			}
		}
	}
}
