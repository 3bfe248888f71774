// Package exit lets an error say which exit code it deserves, in the place where the error is made.
package exit

import (
	"errors"
	"fmt"
)

// Class is a kind of failure. Its value is the exit code, which is fixed: scripts rely on it.
type Class int

// The classes. An error that names none has Failed.
const (
	Failed          Class = 1
	Usage           Class = 2
	InvalidInput    Class = 3
	BootstrapFailed Class = 5
	InstallFailed   Class = 6
)

type classed struct {
	error
	class Class
}

func (e classed) Unwrap() error  { return e.error }
func (e classed) ExitClass() int { return int(e.class) }

// Errorf is fmt.Errorf for an error of this class.
func (c Class) Errorf(format string, args ...any) error { return c.Wrap(fmt.Errorf(format, args...)) }

// Wrap gives err this class. A nil err stays nil.
func (c Class) Wrap(err error) error {
	if err == nil {
		return nil
	}
	return classed{err, c}
}

// Of returns the outermost class in err. The errors of pkg/, which cannot import this package, state theirs by the same method.
func Of(err error) Class {
	if e, ok := errors.AsType[interface {
		error
		ExitClass() int
	}](err); ok {
		return Class(e.ExitClass())
	}
	return Failed
}
