package image

// The reasons for which an ISO is refused. Errors wrap them, and add the file's name, the details and the fix.
var (
	ErrNotLiveISO   error = refusal("not a CoreOS live ISO")
	ErrTruncated    error = refusal("the ISO is cut short")
	ErrDamaged      error = refusal("the ISO is damaged")
	ErrCustomised   error = refusal("the ISO is already customised")
	ErrArchitecture error = refusal("wrong architecture")
	// ErrUnsupported means that the ISO lacks a feature that was asked for, such as a minimal twin.
	ErrUnsupported error = refusal("not possible with this base ISO")
)

type refusal string

func (r refusal) Error() string { return string(r) }

// ExitClass is agentgen's exit code for invalid input.
func (refusal) ExitClass() int { return 3 }
