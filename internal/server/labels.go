package server

import "cmp"

// look is how the page shows a status: its words, and the tone that colours them.
type look struct{ Label, Tone string }

var statusLooks = map[string]look{
	"missing":                        {"Missing", "wait"},
	"discovering":                    {"Checking", "busy"},
	"insufficient":                   {"Blocked", "bad"},
	"pending-for-input":              {"Needs input", "warn"},
	"known":                          {"Ready", "good"},
	"disconnected":                   {"Disconnected", "bad"},
	"disabled":                       {"Left out", "idle"},
	"preparing-for-installation":     {"Preparing", "busy"},
	"preparing-successful":           {"Prepared", "busy"},
	"preparing-failed":               {"Preparation failed", "bad"},
	"installing":                     {"Installing", "busy"},
	"installing-in-progress":         {"Installing", "busy"},
	"installing-pending-user-action": {"Needs a reboot from disk", "warn"},
	"resetting-pending-user-action":  {"Needs a reboot from the image", "warn"},
	"installed":                      {"Installed", "good"},
	"error":                          {"Failed", "bad"},
	"cancelled":                      {"Cancelled", "warn"},
}

func statusLook(status string) look { return cmp.Or(statusLooks[status], look{status, "idle"}) }

func statusLabel(status string) string { return statusLook(status).Label }
