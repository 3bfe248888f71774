package diag

import "testing"

func TestAFullListStillShowsThatThereWasAnError(t *testing.T) {
	var l List
	for range Full + 10 {
		l.Warnf(Pos{}, "a", "warning").Fix("kept")
	}
	for range 10 {
		l.Errorf(Pos{}, "b", "error").Fix("kept")
		l.Warnf(Pos{}, "a", "warning").Fix("dropped")
	}
	if len(l) != Full+1 || l[Full].Severity != Error || l[Full].Hint != "kept" {
		t.Errorf("the list has %d findings, and ends with %s", len(l), l[len(l)-1])
	}
}
