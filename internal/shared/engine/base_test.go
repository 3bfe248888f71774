package engine

import (
	"strings"
	"testing"
)

func TestBaseGap(t *testing.T) {
	const nine, ten, fcos = "rhcos-9.8.20260921-0", "rhcos-10.2.20260922-0", "fedora-coreos-39.20240210.3.0"
	for _, tc := range []struct{ label, version, stream, want string }{
		{"rhcos-412.86.202308081039-0", "4.12.30", "", ""},
		{"rhcos-412.86.202308081039-0", "4.13.0", "", "warning: made for 4.12"},
		{"rhcos-47.84.202112162337-0", "4.21.0", "", "warning: made for 4.7"},
		{"rhcos-418.94.202501221327-0", "4.19.0", "", "warning: made for 4.18"},
		{nine, "4.18.30", "", "error: cannot bootstrap"},
		{ten, "4.12.0", "", "error: cannot bootstrap"},
		{"scos-10.0.20260819-0", "4.18.0", "", "error: cannot bootstrap"},
		{nine, "4.19.0", "", ""},
		{nine, "4.23.0", "", ""},
		{nine, "", "", ""},
		{ten, "4.22.0", RHEL10, "warning: runs on rhel-9"},
		{ten, "4.23.0", RHEL10, ""},
		{ten, "5.0.0", "", ""},
		{nine, "5.0.0", "", "warning: runs on rhel-10"},
		{nine, "5.0.0", RHEL9, ""},
		{ten, "5.1.0", RHEL9, "warning: runs on rhel-9"},
		{fcos, "4.21.0", "", "warning: Fedora CoreOS"},
		{fcos, "", "", "warning: Fedora CoreOS"},
		{fcos, "4.15.0-0.okd-2024-03-10-010116", "", ""},
		{fcos, "4.19.0-okd-scos.15", "", "warning: Fedora CoreOS"},
		{"scos-10.0.20260819-0", "4.21.0-okd-scos.9", "", ""},
		{"scos-10.0.20260819-0", "4.18.0-okd-scos.3", "", "warning: made for 4.19 and later"},
		{"scos-10.0.20260819-0", "4.21.0", "", "warning: runs on RHCOS"},
		{nine, "4.21.0-okd-scos.9", "", "warning: runs on SCOS"},
		{"my-live-cd", "4.21.0", "", "warning: not one that agentgen knows"},
	} {
		gap, found := ParseBase(tc.label).Gap(tc.version, tc.stream)
		severity, words, _ := strings.Cut(tc.want, ": ")
		if found != (tc.want != "") || gap.Blocks != (severity == "error") || !strings.Contains(gap.Message, words) {
			t.Errorf("%s with %q: got %+v, want %q", tc.label, tc.version, gap, tc.want)
		}
	}
}
