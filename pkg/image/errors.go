package image

import "errors"

// The reasons for which an ISO is refused. Errors wrap them, and add the file's name, the details and the fix.
var (
	ErrNotLiveISO   = errors.New("not a CoreOS live ISO")
	ErrTruncated    = errors.New("the ISO is cut short")
	ErrDamaged      = errors.New("the ISO is damaged")
	ErrCustomised   = errors.New("the ISO is already customised")
	ErrArchitecture = errors.New("wrong architecture")
	// ErrUnsupported means that the ISO lacks a feature that was asked for, such as a minimal twin.
	ErrUnsupported = errors.New("not possible with this base ISO")
)
