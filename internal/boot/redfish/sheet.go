package redfish

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"agentgen/internal/shared/prose"
)

var (
	// toFillIn are the columns of which a BMC knows nothing.
	toFillIn = []string{"hostname", "role", "address", "gateway", "DNS", "VLAN", "bond mode", "disk"}
	// notText matches what a spreadsheet would run as a formula.
	notText = regexp.MustCompile(`^[=+\-@＝＋－＠]`)
	// numeric matches a serial number that a spreadsheet would round, or strip of its zeros.
	numeric = regexp.MustCompile(`^[\d.]+([eE]\d+)?$`)
)

// Sheet is a CSV file for init, with a row for each server that answered. It holds no password.
func Sheet(servers []Server, login Target) []byte {
	header := append(slices.Clone(toFillIn),
		"BMC address", "BMC user", "BMC insecure", "serial number", "model", "CPUs", "memory", "disks found", "NICs found")
	ports := 1
	for _, s := range servers {
		ports = max(ports, len(s.NICs))
	}
	for n := 1; n <= ports; n++ {
		header = append(header, fmt.Sprintf("NIC %d MAC", n), fmt.Sprintf("NIC %d link", n))
	}
	rows := [][]string{header}
	for _, s := range servers {
		if s.OK {
			row := make([]string, len(header))
			for i, text := range s.cells(login) {
				row[len(toFillIn)+i] = asText(text)
			}
			rows = append(rows, row)
		}
	}
	var b bytes.Buffer
	_ = csv.NewWriter(&b).WriteAll(rows) // A buffer takes everything.
	return b.Bytes()
}

func (s Server) cells(login Target) []string {
	var insecure, cpus, memory string
	if login.Insecure {
		insecure = "yes"
	}
	if s.CPUs > 0 {
		cpus = strconv.Itoa(s.CPUs)
	}
	if s.MemoryGiB > 0 {
		memory = fmt.Sprintf("%.5g GiB", s.MemoryGiB)
	}
	if numeric.MatchString(s.Serial) {
		s.Serial = "'" + s.Serial
	}
	var slots, nics []string
	for i, n := range s.NICs {
		slot := fmt.Sprintf("NIC %d is %s", i+1, n.Slot)
		if n.SpeedMbps > 0 {
			slot += fmt.Sprintf(" (%g Gb/s)", float64(n.SpeedMbps)/1000)
		}
		slots, nics = append(slots, slot), append(nics, n.MAC, n.Link)
	}
	return append([]string{
		s.BMC, login.Username, insecure, s.Serial, s.Model, cpus, memory, strings.Join(prose.Texts(s.Disks), " | "), strings.Join(slots, " | "),
	}, nics...)
}

// asText keeps a BMC's words from being run by a spreadsheet, also by one that starts a new cell at each semicolon.
func asText(text string) string {
	if text = strings.ReplaceAll(text, ";", ","); notText.MatchString(text) {
		return "'" + text
	}
	return text
}
