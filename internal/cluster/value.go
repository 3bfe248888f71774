package cluster

import "agentgen/pkg/diag"

// State says how a value came to be.
type State uint8

// The states of a value.
const (
	// Absent is a value that the files do not give and that has no default.
	Absent State = iota
	// Given is a value that stands in a file, or came from a flag or the environment.
	Given
	// Default is a value that the loader chose or derived.
	Default
	// Invalid is a value that the loader has already reported. No check should rest on it.
	Invalid
)

// Value is a typed value and where it stands. An absent or default one has the position of what should hold it.
type Value[T any] struct {
	V     T
	Pos   diag.Pos
	State State
}

// At returns a given value.
func At[T any](v T, pos diag.Pos) Value[T] { return Value[T]{v, pos, Given} }

// InvalidAt returns a value that has been reported.
func InvalidAt[T any](pos diag.Pos) Value[T] { return Value[T]{Pos: pos, State: Invalid} }

// DefaultAt returns a value that the loader chose.
func DefaultAt[T any](v T, pos diag.Pos) Value[T] { return Value[T]{v, pos, Default} }

// Retype returns to with the position and state of from.
func Retype[T, U any](from Value[T], to U) Value[U] { return Value[U]{to, from.Pos, from.State} }

// First returns the first of values that is not absent, or else the first of all.
func First[T any](values ...Value[T]) Value[T] {
	for _, v := range values {
		if v.State != Absent {
			return v
		}
	}
	return values[0]
}

// OK reports whether V can be used: it was given, or is a default.
func (v Value[T]) OK() bool { return v.State == Given || v.State == Default }

// Or returns v, or the default fallback when v is absent.
func (v Value[T]) Or(fallback T) Value[T] {
	if v.State == Absent {
		v.V, v.State = fallback, Default
	}
	return v
}

// List is a list of values. Items holds only usable ones; State is Invalid when any was left out for a mistake.
type List[T any] struct {
	Items []Value[T]
	Pos   diag.Pos
	State State
}

// Single makes a list of one value.
func Single[T any](v Value[T]) List[T] {
	list := List[T]{Pos: v.Pos, State: v.State}
	if v.OK() {
		list.Items = []Value[T]{v}
	}
	return list
}

// Values returns the items without their positions.
func (l List[T]) Values() []T {
	var values []T
	for _, item := range l.Items {
		values = append(values, item.V)
	}
	return values
}

// Or returns l, or a default list of fallback when l is absent.
func (l List[T]) Or(fallback ...T) List[T] {
	if l.State == Absent {
		l.State = Default
		for _, v := range fallback {
			l.Items = append(l.Items, Value[T]{v, l.Pos, Default})
		}
	}
	return l
}
