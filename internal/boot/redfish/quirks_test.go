package redfish_test

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"time"
)

const (
	imported  = profile + "{Target:[ALL]}}"
	completed = `{"TaskState":"Completed","TaskStatus":"OK"}`
	restart   = "POST /reset {ResetType:ForceRestart}"
)

// answers gives the first n requests for a path a fixed answer.
func answers(n int, path string, status int, body string) func(*vendor, http.ResponseWriter, *http.Request) bool {
	return func(_ *vendor, w http.ResponseWriter, r *http.Request) bool {
		if r.URL.Path != path || n == 0 {
			return false
		}
		n--
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
		return true
	}
}

func refusal(id string) string {
	return `{"error":{"@Message.ExtendedInfo":[{"MessageId":"` + id + `"}]}}`
}

func twoDrives(model string) map[string]string {
	resources := idrac(completed)
	resources["/manager"] = strings.Replace(resources["/manager"], "{", `{"Model":"`+model+`",`, 1)
	resources["/floppy"] = `{"Id":"2","MediaTypes":["CD"],"Inserted":INSERTED,"Actions":{"#VirtualMedia.InsertMedia":{"target":"/insert2"}}}`
	resources["/cd"] = strings.Replace(resources["/cd"], "{", `{"Id":"1",`, 1)
	return resources
}

func TestIDRAC(t *testing.T) {
	booted := []string{insert, imported, powerOn}
	play(t, map[string]*vendor{
		"10 lists drive 2 first": {resources: twoDrives("17G Monolithic"), want: booted},
		"10 never falls back to drive 2": {
			resources: twoDrives("17G Monolithic"), before: answers(1, "/insert", 400, "No."), failure: "400 Bad Request: No.",
		},
		"9 takes either drive": {
			resources: twoDrives("16G Monolithic"), want: []string{strings.Replace(insert, "insert", "insert2", 1), imported, powerOn},
		},
		"a late job that succeeds": {resources: idrac(completed), before: answers(3, "/task", 404, ""), want: booted},
		"a late job that fails": {
			resources: idrac(`{"TaskState":"Exception","Messages":[{"Message":"Bad value."}]}`), before: answers(3, "/task", 404, ""),
			failure: "task failed: Bad value.", want: booted[:2],
		},
		"a job that never appears": {
			resources: idrac(completed), before: answers(-1, "/task", 404, ""), failure: "never showed the job", want: booted[:2],
		},
		"a job is running":    {resources: idrac(completed), before: answers(5, "/import", 400, refusal("IDRAC.2.8.RAC0679")), want: booted},
		"changes are pending": {resources: idrac(completed), before: answers(5, "/import", 500, refusal("IDRAC.2.8.LC068")), want: booted},
		"the job says that changes are pending": {
			resources: idrac(completed), before: answers(1, "/task", 200, `{"TaskState":"Exception","Messages":[{"MessageId":"LC068"}]}`),
			want: []string{insert, imported, imported, powerOn},
		},
		"10 is not ready for power": {
			resources: idrac(completed), before: answers(6, "/reset", 409, refusal("Base.1.18.ActionParameterValueConflict")), want: booted,
		},
		"a conflict that stays": {
			resources: idrac(completed), before: answers(-1, "/reset", 409, "No."), failure: "powering on: the BMC answered 409", want: booted[:2],
		},
		"one message in place of a list": {
			resources: idrac(completed), before: answers(1, "/import", 403, `{"error":{"@Message.ExtendedInfo":{"Message":"Locked down."}}}`),
			failure: "403 Forbidden: Locked down.", want: booted[:1],
		},
	})
}

func TestPendingChangesEndAtTheTimeout(t *testing.T) {
	v := &vendor{resources: idrac(completed), before: answers(-1, "/import", 400, refusal("IDRAC.2.8.LC068"))}
	_, target := listen(t, v)
	target.Address.System = "/system"
	opts := options(t, "")
	opts.Image, opts.Timeout, opts.Interval = url, 3*time.Second, time.Hour
	if got := bootOne(t.Context(), target, opts); !strings.Contains(got.Error, "LC068 (let the iDRAC's jobs finish") {
		t.Errorf("got %+v", got)
	}
}

// supermicro falls back to legacy boot on a change that names no mode, and on any change if it is stubborn.
func supermicro(stubborn bool, failure string, want ...string) *vendor {
	withMode := func(mode string) string {
		return system(`"Manufacturer":"Supermicro","Boot":{"BootSourceOverrideMode":"`+mode+`"},`, "")
	}
	return &vendor{
		resources: like(map[string]string{"/system": withMode("UEFI")}), failure: failure, want: want,
		refuse: func(v *vendor, r *http.Request, body string) (int, string) {
			if r.Method == http.MethodPatch {
				v.resources["/system"] = withMode(map[bool]string{true: "UEFI", false: "Legacy"}[strings.Contains(body, "Mode:UEFI") && !stubborn])
			}
			return 0, ""
		},
	}
}

func TestOverride(t *testing.T) {
	const settings = `"@Redfish.Settings":{"SettingsObject":{"@odata.id":"/pending"}},`
	uefi := strings.Replace(once, "Once,", "Once,BootSourceOverrideMode:UEFI,", 1)
	play(t, map[string]*vendor{
		"Supermicro falls back to legacy": supermicro(false, "", insert, once, uefi, powerOn),
		"Supermicro stays in legacy":      supermicro(true, "changed the boot mode from UEFI to Legacy", insert, once, uefi),
		"refused because it is set": {
			resources: like(map[string]string{"/system": system(`"Boot":{"BootSourceOverrideTarget":"Cd","BootSourceOverrideEnabled":"Once"},`, "")}),
			refuse:    refuses("Boot:", 400), want: []string{insert, powerOn},
		},
		"Once is refused because it is set": {
			resources: like(map[string]string{"/system": system(`"Boot":{"BootSourceOverrideTarget":"Pxe","BootSourceOverrideEnabled":"Once"},`, "")}),
			refuse:    refuses("Enabled", 400), want: []string{insert, "PATCH /system {Boot:{BootSourceOverrideTarget:Cd}}", powerOn},
		},
		"the settings object has the target and its values, but not Once": {
			resources: like(map[string]string{
				"/system":  system(settings+`"Boot":{"BootSourceOverrideEnabled":"Disabled"},`, ""),
				"/pending": `{"Boot":{"BootSourceOverrideTarget":"None","BootSourceOverrideTarget@Redfish.AllowableValues":["UsbCd"]}}`,
			}),
			want: []string{insert, "PATCH /pending {Boot:{BootSourceOverrideTarget:UsbCd}}", "PATCH /system {Boot:{BootSourceOverrideEnabled:Once}}", powerOn},
		},
	})
}

// refuses every change that holds the word.
func refuses(word string, status int) func(*vendor, *http.Request, string) (int, string) {
	return func(_ *vendor, _ *http.Request, body string) (int, string) {
		if strings.Contains(body, word) {
			return status, "No."
		}
		return 0, ""
	}
}

// overtaken has the power change just before a reset of the given type, which is then refused.
func overtaken(how string, status int) func(*vendor, *http.Request, string) (int, string) {
	return func(v *vendor, _ *http.Request, body string) (int, string) {
		if body != "{ResetType:"+how+"}" {
			return 0, ""
		}
		v.powered = how == "On"
		return status, "The server is in that state already."
	}
}

func TestPower(t *testing.T) {
	noRestart := like(map[string]string{"/system": system("", `"ResetType@Redfish.AllowableValues":["On","ForceOff"],`)})
	play(t, map[string]*vendor{
		"on already":          {resources: like(nil), refuse: overtaken("On", 409), want: []string{insert, once}},
		"off already":         {resources: noRestart, powered: true, refuse: overtaken("ForceOff", 400), want: []string{insert, once, powerOn}},
		"off before restart":  {resources: like(nil), powered: true, refuse: overtaken("ForceRestart", 409), want: []string{insert, once, powerOn}},
		"refused, and not on": {resources: like(nil), refuse: refuses("ResetType", 400), failure: "400 Bad Request: No.", want: []string{insert, once}},
		"a restart that may have begun": {
			resources: like(nil), powered: true, before: answers(1, "/reset", 500, ""), failure: "may or may not be restarting", want: []string{insert, once},
		},
		"too busy to restart": {resources: like(nil), powered: true, before: answers(2, "/reset", 503, ""), want: []string{insert, once, restart}},
	})
}

func TestHuaweiNamesItsManagersOtherwise(t *testing.T) {
	v := &vendor{resources: like(map[string]string{"/system": strings.Replace(system("", ""), "ManagedBy", "Managers", 1)})}
	if got := v.boot(t); !got.OK || got.Drive != "/cd" {
		t.Errorf("got %+v", got)
	}
}
