package redfish

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
)

// drivers are the Redfish schemes of OpenShift's bare-metal documentation. Each may end in +http or +https.
var drivers = []string{
	"redfish", "redfish-virtualmedia", "redfish-uefihttp", "idrac-redfish", "idrac-virtualmedia", "ilo5-redfish", "ilo5-virtualmedia",
}

const example = "redfish-virtualmedia://192.0.2.10/redfish/v1/Systems/1"

// Address is where a BMC answers.
type Address struct {
	// Scheme is http or https.
	Scheme, Host string
	// System is the path of the computer system. It is empty when the BMC is to say which it has.
	System string
}

// ParseAddress reads the address of a host's bmc entry. Its errors never repeat a password that the text may hold.
func ParseAddress(text string) (Address, error) {
	u, err := url.Parse(text)
	if strings.Contains(text, "://") && strings.Contains(text, "@") {
		return Address{}, errors.New("the BMC's address holds a user name: move it to bmc.username and bmc.password")
	}
	if err != nil || !strings.Contains(text, "://") || u.Hostname() == "" || strings.Contains(text, " ") {
		return Address{}, errors.New("the BMC's address is not a Redfish URL such as " + example)
	}
	driver, scheme, explicit := strings.Cut(u.Scheme, "+")
	switch {
	case u.Scheme == "http" || u.Scheme == "https":
		scheme = u.Scheme
	case !slices.Contains(drivers, driver) || explicit && scheme != "http" && scheme != "https":
		return Address{}, fmt.Errorf("%s:// is not Redfish, which virtual media needs: use an address such as %s", u.Scheme, example)
	case !explicit:
		scheme = "https"
	}
	system := strings.TrimRight(u.EscapedPath(), "/")
	if system == "/redfish/v1" || system == "/redfish/v1/Systems" {
		system = ""
	}
	return Address{scheme, strings.ToLower(u.Host), system}, nil
}

func (a Address) endpoint() string { return a.Scheme + "://" + a.Host }

func (a Address) String() string { return a.endpoint() + a.System }

// Spelling is the address as OpenShift's documentation writes it.
func (a Address) Spelling() string {
	return strings.Replace("redfish-virtualmedia+"+a.String(), "+https:", ":", 1)
}
