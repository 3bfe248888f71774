package bmc

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"

	"agentgen/internal/boot/redfish"
	"agentgen/internal/shared/atomicfile"
)

const (
	insertPath = drivePath + "/Actions/VirtualMedia.InsertMedia"
	ejectPath  = drivePath + "/Actions/VirtualMedia.EjectMedia"
)

// imageClient reaches only this machine's loopback. Like most BMCs, it checks no certificate.
var imageClient = &http.Client{Transport: &http.Transport{
	TLSClientConfig:   &tls.Config{InsecureSkipVerify: true},
	DisableKeepAlives: true,
	DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
		if !redfish.IsLoopback(address) {
			return nil, errors.New("the lab is sealed, and its BMCs fetch only from 127.0.0.1")
		}
		return new(net.Dialer).DialContext(ctx, network, address)
	},
}}

func (b *BMC) drive() object {
	b.mu.Lock()
	defer b.mu.Unlock()
	return object{
		"@odata.type": "#VirtualMedia.v1_3_0.VirtualMedia", "Id": "Cd", "Name": "Virtual CD", "MediaTypes": []string{"CD", "DVD"},
		"Image": b.image, "Inserted": b.image != "", "WriteProtected": true,
		"Actions": object{"#VirtualMedia.InsertMedia": object{"target": insertPath}, "#VirtualMedia.EjectMedia": object{"target": ejectPath}},
	}
}

// insert fetches the whole image before it answers.
func (b *BMC) insert(ctx context.Context, image string) *refusal {
	b.mu.Lock()
	if b.image != "" || b.inserting {
		b.mu.Unlock()
		return &refusal{http.StatusConflict, "ResourceInUse", "The drive holds an image: eject it first."}
	}
	b.inserting = true
	b.mu.Unlock()

	err := fetch(ctx, image, b.cfg.MediaFile)

	b.mu.Lock()
	defer b.mu.Unlock()
	b.inserting = false
	if err != nil {
		return &refusal{http.StatusBadRequest, "CouldNotEstablishConnection", "The image could not be fetched: " + err.Error()}
	}
	b.image = image
	b.cfg.Machine.SetMedium(b.cfg.MediaFile)
	return nil
}

func (b *BMC) eject() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.image = ""
	b.cfg.Machine.SetMedium("")
}

func fetch(ctx context.Context, image, to string) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, image, nil)
	if err != nil {
		return errors.New("it has no valid URL")
	}
	resp, err := imageClient.Do(req)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return failure.Err // The URL is a credential.
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return fmt.Errorf("its server answered %s", resp.Status)
	}
	return atomicfile.Write(to, 0o600, func(f *os.File) error {
		_, err := io.Copy(f, resp.Body)
		return err
	})
}
