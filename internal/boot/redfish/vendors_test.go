package redfish_test

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"agentgen/internal/boot/redfish"
)

// vendor is a scripted BMC. It shows that we do what the vendors' behaviour, as the sources in docs/reference/redfish.md
// record it, calls for; it cannot show that real firmware agrees.
type vendor struct {
	// resources are by path. POWER and INSERTED in one stand for the present state.
	resources map[string]string
	// refuse, if set, may answer a change with a status and a message.
	refuse  func(v *vendor, r *http.Request, body string) (int, string)
	powered bool
	// patched is the body of the answer to an accepted PATCH.
	patched string
	// before, if set, sees each request first, and returns true when it has answered.
	before func(v *vendor, w http.ResponseWriter, r *http.Request) bool
	// failure is a part of the error, if the boot must fail.
	failure string
	// want lists the changes that are accepted, in order.
	want []string

	mu       sync.Mutex
	inserted bool
	got      []string
}

func (v *vendor) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.before != nil && v.before(v, w, r) {
		return
	}
	if r.Method == http.MethodGet {
		v.read(w, r)
		return
	}
	data, _ := io.ReadAll(r.Body)
	body := strings.NewReplacer(`\u003c`, "<", `\u003e`, ">", `\"`, "'", `"`, "").Replace(string(data))
	if v.refuse != nil {
		if status, message := v.refuse(v, r, body); status != 0 {
			w.WriteHeader(status)
			fmt.Fprintf(w, `{"error":{"@Message.ExtendedInfo":[{"Message":%q}]}}`, message)
			return
		}
	}
	v.got = append(v.got, r.Method+" "+r.URL.Path+" "+body)
	v.inserted = strings.Contains(body, "Image:http") || v.inserted && r.URL.Path != "/eject" && !strings.Contains(body, "Image:null")
	if r.URL.Path == "/reset" {
		v.powered = !strings.Contains(body, "Off")
	}
	if r.Method == http.MethodPatch {
		_, _ = io.WriteString(w, v.patched)
	}
	if r.URL.Path == "/import" {
		w.Header().Set("Location", "/task")
		w.WriteHeader(http.StatusAccepted)
	}
}

func (v *vendor) read(w http.ResponseWriter, r *http.Request) {
	resource, ok := v.resources[r.URL.Path]
	if user, pass, _ := r.BasicAuth(); r.URL.Path != "/redfish/v1/" && (user != "root" || pass != password) {
		w.WriteHeader(http.StatusUnauthorized)
	} else if !ok {
		w.WriteHeader(http.StatusNotFound)
	}
	w.Header().Set("ETag", `W/"7"`)
	power := map[bool]string{true: "On", false: "Off"}[v.powered]
	_, _ = strings.NewReplacer("POWER", power, "INSERTED", fmt.Sprint(v.inserted)).WriteString(w, resource)
}

const (
	url     = "http://192.0.2.5/a.iso"
	actions = `"Actions":{"#VirtualMedia.InsertMedia":{"target":"/insert"},"#VirtualMedia.EjectMedia":{"target":"/eject"}}`
	insert  = "POST /insert {Image:" + url + "}"
	once    = "PATCH /system {Boot:{BootSourceOverrideEnabled:Once,BootSourceOverrideTarget:Cd}}"
	powerOn = "POST /reset {ResetType:On}"
	profile = "POST /import {ImportBuffer:<SystemConfiguration><Component FQDD='iDRAC.Embedded.1'>" +
		"<Attribute Name='ServerBoot.1#BootOnce'>Enabled</Attribute><Attribute Name='ServerBoot.1#FirstBootDevice'>VCD-DVD</Attribute>" +
		"</Component></SystemConfiguration>,ShareParameters:"
)

func system(more, reset string) string {
	return `{` + more + `"PowerState":"POWER","Links":{"ManagedBy":[{"@odata.id":"/manager"}]},"Actions":{"#ComputerSystem.Reset":{` + reset + `"target":"/reset"}}}`
}

// like returns a service with no sessions and its media under the manager, as sushy-tools has, changed by changes.
func like(changes map[string]string) map[string]string {
	resources := map[string]string{
		"/redfish/v1/": `{}`,
		"/system":      system("", ""),
		"/manager":     `{"Id":"bmc","VirtualMedia":{"@odata.id":"/media"}}`,
		"/media":       `{"Members":[{"@odata.id":"/floppy"},{"@odata.id":"/cd"}]}`,
		"/floppy":      `{"MediaTypes":["Floppy","USBStick"],"Inserted":true,"Actions":{"#VirtualMedia.InsertMedia":{"target":"/wrong"}}}`,
		"/cd":          `{"MediaTypes":["CD","DVD"],"Image":null,"Inserted":INSERTED,` + actions + `}`,
	}
	maps.Copy(resources, changes)
	return resources
}

func idrac(task string) map[string]string {
	return like(map[string]string{
		"/system":  system(`"VirtualMedia":{"@odata.id":"/media"},`, ""),
		"/manager": `{"Id":"iDRAC.Embedded.1","Actions":{"Oem":{"#OemManager.ImportSystemConfiguration":{"target":"/import"}}}}`,
		"/task":    task,
	})
}

func vendors() map[string]*vendor {
	stillEjecting := 2
	return map[string]*vendor{
		"sushy-tools": {resources: like(nil), want: []string{insert, once, powerOn}},
		"iDRAC": {
			resources: idrac(`{"TaskState":"Completed","TaskStatus":"OK"}`), inserted: true, powered: true,
			refuse: func(_ *vendor, r *http.Request, _ string) (int, string) {
				if r.URL.Path == "/insert" && stillEjecting > 0 {
					stillEjecting--
					return 500, "The Virtual Media image server is already connected."
				}
				return 0, ""
			},
			want: []string{"POST /eject {}", insert, profile + "{Target:[ALL]}}", "POST /reset {ResetType:ForceRestart}"},
		},
		"iDRAC whose Target is a string": {
			resources: idrac(`{"TaskState":"Completed","Oem":{"Dell":{"Message":"No changes were applied."}}}`),
			refuse: func(_ *vendor, _ *http.Request, body string) (int, string) {
				if strings.Contains(body, "[ALL]") {
					return 400, "The value for the parameter Target is of the wrong type."
				}
				return 0, ""
			},
			want: []string{insert, profile + "{Target:ALL}}", powerOn},
		},
		"reset types in an ActionInfo": {
			resources: like(map[string]string{
				"/system": system("", `"@Redfish.ActionInfo":"/info",`),
				"/info":   `{"Parameters":[{"Name":"ResetType","AllowableValues":["ForceOn","ForceOff"]}]}`,
			}),
			powered: true,
			want:    []string{insert, once, "POST /reset {ResetType:ForceOff}", "POST /reset {ResetType:ForceOn}"},
		},
		"a message about another property": {
			resources: like(nil), patched: partial("Cd"), want: []string{insert, once, powerOn},
		},
		"iLO in its self-test": {
			resources: like(nil), powered: true,
			refuse: func(v *vendor, r *http.Request, _ string) (int, string) {
				if r.Method == http.MethodPatch && v.powered {
					return 400, "iLO.2.14.UnableToModifyDuringSystemPOST"
				}
				return 0, ""
			},
			want: []string{insert, "POST /reset {ResetType:ForceOff}", once, powerOn},
		},
		"Supermicro": {
			resources: like(map[string]string{"/system": system(`"Manufacturer":"Supermicro","Model":12,"Boot":{"BootSourceOverrideTarget@Redfish.AllowableValues":["Cd","UsbCd"]},`, "")}),
			refuse: func(_ *vendor, r *http.Request, body string) (int, string) {
				if r.URL.Path == "/insert" && !strings.Contains(body, "TransferProtocolType") {
					return 400, "The action requires the parameter TransferProtocolType."
				}
				return 0, ""
			},
			want: []string{"POST /insert {Image:" + url + ",TransferProtocolType:HTTP}", strings.Replace(once, ":Cd", ":UsbCd", 1), powerOn},
		},
		"no actions, and only a strong ETag": {
			resources: like(map[string]string{"/cd": `{"MediaTypes":["DVD"],"Inserted":INSERTED}`}), inserted: true,
			refuse: func(_ *vendor, r *http.Request, _ string) (int, string) {
				if r.Method == http.MethodPatch && r.Header.Get("If-Match") != `"7"` {
					return 412, "The ETag does not match."
				}
				return 0, ""
			},
			want: []string{"PATCH /cd {Image:null,Inserted:false}", "PATCH /cd {Image:" + url + ",Inserted:true,WriteProtected:true}", once, powerOn},
		},
		"a reserved drive, a settings object, and no restart": {
			resources: like(map[string]string{
				"/floppy": `{"MediaTypes":["CD"],"Actions":{"#VirtualMedia.InsertMedia":{"target":"/reserved"}}}`,
				"/system": system(`"@Redfish.Settings":{"SettingsObject":{"@odata.id":"/pending"}},"Boot":{"BootSourceOverrideMode":"UEFI"},`,
					`"ResetType@Redfish.AllowableValues":["ForceOn","ForceOff"],`),
				"/pending": `{"Boot":{"BootSourceOverrideTarget":"None"}}`,
			}),
			powered: true,
			refuse: func(_ *vendor, r *http.Request, body string) (int, string) {
				if r.URL.Path == "/reserved" || r.URL.Path == "/pending" && !strings.Contains(body, "Mode") {
					return 400, "No."
				}
				return 0, ""
			},
			want: []string{
				insert, "PATCH /pending {Boot:{BootSourceOverrideEnabled:Once,BootSourceOverrideMode:UEFI,BootSourceOverrideTarget:Cd}}",
				"POST /reset {ResetType:ForceOff}", "POST /reset {ResetType:ForceOn}",
			},
		},
	}
}

func (v *vendor) boot(t *testing.T) redfish.Result {
	_, target := listen(t, v)
	target.Address.System = "/system"
	opts := options(t, "")
	opts.Image = url
	return bootOne(t.Context(), target, opts)
}

func TestVendors(t *testing.T) { play(t, vendors()) }

func play(t *testing.T, scripts map[string]*vendor) {
	for name, v := range scripts {
		t.Run(name, func(t *testing.T) {
			if got := v.boot(t); got.OK != (v.failure == "") || !strings.Contains(got.Error, v.failure) {
				t.Errorf("got the error %q, want %q", got.Error, v.failure)
			}
			if diff := cmp.Diff(v.want, v.got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestFailedTaskStopsTheBoot(t *testing.T) {
	v := &vendor{resources: idrac(`{"TaskState":"Completed","TaskStatus":"Critical","Messages":[{"Message":"A job is pending."}]}`)}
	if got := v.boot(t); got.Error != "setting the next boot: the BMC's task failed: A job is pending." || v.powered {
		t.Errorf("got %+v, powered %t", got, v.powered)
	}
}

func TestImportWithErrorsStopsTheBoot(t *testing.T) {
	v := &vendor{resources: idrac(`{"TaskState":"Completed","TaskStatus":"Warning","Oem":{"Dell":{"Message":"Import completed with errors."}}}`)}
	if got := v.boot(t); !strings.HasSuffix(got.Error, "task failed: Import completed with errors.") || v.powered {
		t.Errorf("got %+v, powered %t", got, v.powered)
	}
}

// partial is the answer to a PATCH of which a property was refused, and which left the override at target.
func partial(target string) string {
	return `{"@Message.ExtendedInfo":[{"MessageId":"Base.1.8.PropertyValueNotInList"}],` +
		`"Boot":{"BootSourceOverrideEnabled":"Once","BootSourceOverrideTarget":"` + target + `"}}`
}

func TestHalfTakenOverrideStopsTheBoot(t *testing.T) {
	v := &vendor{resources: like(nil), patched: partial("Pxe")}
	if got := v.boot(t); !strings.HasSuffix(got.Error, "(PropertyValueNotInList): the override is Pxe, Once, and not Cd, Once") || v.powered {
		t.Errorf("got %+v, powered %t", got, v.powered)
	}
}

func TestParseAddress(t *testing.T) {
	for text, want := range map[string]string{
		"redfish://192.0.2.1/redfish/v1/Systems/1":                          "https://192.0.2.1/redfish/v1/Systems/1",
		"redfish+http://bmc.example.com:8000/redfish/v1/Systems/1/":         "http://bmc.example.com:8000/redfish/v1/Systems/1",
		"redfish-virtualmedia+https://[2001:db8::1]:8443/redfish/v1/":       "https://[2001:db8::1]:8443",
		"idrac-virtualmedia://192.0.2.1/redfish/v1/Systems/System.Embedded": "https://192.0.2.1/redfish/v1/Systems/System.Embedded",
		"idrac-redfish://192.0.2.1":                                         "https://192.0.2.1",
		"ilo5-redfish://192.0.2.1":                                          "https://192.0.2.1",
		"https://192.0.2.1/redfish/v1/Systems/1":                            "https://192.0.2.1/redfish/v1/Systems/1",
		"ipmi://192.0.2.1":                                                  "ipmi:// is not Redfish",
		"redfish+ftp://192.0.2.1":                                           "redfish+ftp:// is not Redfish",
		"192.0.2.1:623":                                                     "the BMC's address is not a Redfish URL",
		"redfish://root:" + password + "@192.0.2.1":                         "the BMC's address holds a user name",
	} {
		address, err := redfish.ParseAddress(text)
		if err != nil {
			if !strings.HasPrefix(err.Error(), want) || strings.Contains(err.Error(), password) {
				t.Errorf("%s: %v, want %s", text, err, want)
			}
		} else if again, _ := redfish.ParseAddress(address.Spelling()); address.String() != want || again != address {
			t.Errorf("%s: %s, spelt %s, want %s", text, address, address.Spelling(), want)
		}
	}
}
