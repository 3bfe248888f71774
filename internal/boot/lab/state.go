package lab

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"os"
	"path/filepath"

	"agentgen/internal/boot/redfish"
	"agentgen/internal/shared/atomicfile"
	"agentgen/internal/shared/plan"
)

const (
	stateFile    = "lab.json"
	stateVersion = 1
)

// State tells scripts, and agentgen boot, where a running lab's guests are.
type State struct {
	Version int          `json:"version"`
	Guests  []GuestState `json:"guests"`
}

// GuestState is one guest. Web and SSH are addresses on 127.0.0.1.
type GuestState struct {
	Name      string     `json:"name"`
	Address   netip.Addr `json:"address,omitzero"`
	Web       string     `json:"web,omitempty"`
	SSH       string     `json:"ssh,omitempty"`
	SerialLog string     `json:"serialLog"`
	BMC       *BMCState  `json:"bmc,omitempty"`
}

// BMCState has the fields of a host's bmc entry.
type BMCState struct {
	Address  string      `json:"address"`
	Username string      `json:"username"`
	Password plan.Secret `json:"password"`
}

// DirOf returns the lab's directory for a cluster's.
func DirOf(clusterDir string) string { return filepath.Join(clusterDir, "output", "lab") }

// Publish writes the lab's state, which stays until Close, and returns the file's path.
func (l *Lab) Publish() (string, error) {
	state := State{Version: stateVersion}
	for _, g := range l.Guests {
		guest := GuestState{Name: g.Name, Address: g.Address, Web: g.Web, SSH: g.SSH, SerialLog: g.SerialLog}
		if g.BMC != nil {
			guest.BMC = &BMCState{g.BMC.Address.Spelling(), g.BMC.Username, g.BMC.Password}
		}
		state.Guests = append(state.Guests, guest)
	}
	data, err := json.MarshalIndent(state, "", "  ")
	if err != nil {
		return "", err
	}
	path := filepath.Join(l.cfg.Dir, stateFile)
	return path, atomicfile.WriteFile(path, append(data, '\n'), 0o600)
}

// ReadState reads what the lab that runs in dir has published.
func ReadState(dir string) (*State, error) {
	path := filepath.Join(dir, stateFile)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errors.New("no lab is running for this directory: start one with 'agentgen lab --redfish'")
	} else if err != nil {
		return nil, err
	}
	var state State
	if err := json.Unmarshal(data, &state); err != nil || state.Version != stateVersion {
		return nil, fmt.Errorf("%s is damaged, or is from another version of agentgen: start the lab again", path)
	}
	return &state, nil
}

// Targets returns the guests' BMCs.
func (s *State) Targets() ([]redfish.Target, error) {
	var targets []redfish.Target
	for _, g := range s.Guests {
		if g.BMC == nil {
			return nil, errors.New("the running lab has no BMCs: start it with 'agentgen lab --redfish'")
		}
		address, err := redfish.ParseAddress(g.BMC.Address)
		if err != nil || !redfish.IsLoopback(address.Host) {
			return nil, fmt.Errorf("%s gives %s no BMC on loopback: start the lab again", stateFile, g.Name)
		}
		targets = append(targets, redfish.Target{Host: g.Name, Address: address, Username: g.BMC.Username, Password: g.BMC.Password, Insecure: true})
	}
	return targets, nil
}
