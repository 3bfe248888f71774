package kube

import (
	"net/url"
	"strings"
	"time"
)

// Ref names an object, or without Name a collection.
type Ref struct {
	// APIVersion is "v1" or "GROUP/VERSION".
	APIVersion string
	// Resource is the plural, lower-case name of the kind.
	Resource        string
	Namespace, Name string
	// Subresource is a part of the object, such as status.
	Subresource string
}

// Collections of the core group.
var (
	ConfigMaps = Ref{APIVersion: "v1", Resource: "configmaps"}
	Events     = Ref{APIVersion: "v1", Resource: "events"}
	Namespaces = Ref{APIVersion: "v1", Resource: "namespaces"}
	Nodes      = Ref{APIVersion: "v1", Resource: "nodes"}
	Secrets    = Ref{APIVersion: "v1", Resource: "secrets"}
)

// In returns r within a namespace.
func (r Ref) In(namespace string) Ref {
	r.Namespace = namespace
	return r
}

// Named returns the object of that name in r's collection.
func (r Ref) Named(name string) Ref {
	r.Name = name
	return r
}

// collection returns the collection that holds r.
func (r Ref) collection() Ref {
	r.Name = ""
	return r
}

func (r Ref) path() string {
	path := "/api/" + r.APIVersion
	if strings.Contains(r.APIVersion, "/") {
		path = "/apis/" + r.APIVersion
	}
	if r.Namespace != "" {
		path += "/namespaces/" + url.PathEscape(r.Namespace)
	}
	for _, part := range []string{r.Resource, r.Name, r.Subresource} {
		if part != "" {
			path += "/" + url.PathEscape(part)
		}
	}
	return path
}

// Meta is the commonly needed part of an object's metadata.
type Meta struct {
	Name            string            `json:"name,omitempty"`
	Namespace       string            `json:"namespace,omitempty"`
	UID             string            `json:"uid,omitempty"`
	ResourceVersion string            `json:"resourceVersion,omitempty"`
	Created         time.Time         `json:"creationTimestamp,omitzero"`
	Labels          map[string]string `json:"labels,omitempty"`
	Annotations     map[string]string `json:"annotations,omitempty"`
}

// Condition is one entry of an object's status.conditions.
type Condition struct {
	Type    string `json:"type"`
	Status  string `json:"status"`
	Reason  string `json:"reason,omitempty"`
	Message string `json:"message,omitempty"`
	// Since is when Status last changed.
	Since time.Time `json:"lastTransitionTime,omitzero"`
}

// Conditions is an object's status.conditions.
type Conditions []Condition

// Get returns the condition of a type, or the zero Condition.
func (cs Conditions) Get(conditionType string) Condition {
	for _, c := range cs {
		if c.Type == conditionType {
			return c
		}
	}
	return Condition{}
}

// True reports whether the condition of a type holds.
func (cs Conditions) True(conditionType string) bool { return cs.Get(conditionType).Status == "True" }
