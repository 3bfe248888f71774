package redfish

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	schema "github.com/stmcginnis/gofish/redfish"
)

type drive struct {
	path       string
	ID         string `json:"Id"`
	MediaTypes []schema.VirtualMediaType
	Image      string
	Inserted   bool
	Actions    struct {
		Insert action `json:"#VirtualMedia.InsertMedia"`
		Eject  action `json:"#VirtualMedia.EjectMedia"`
	}
}

func (d drive) optical() bool {
	return len(d.MediaTypes) == 0 || slices.Contains(d.MediaTypes, schema.CDMediaType) || slices.Contains(d.MediaTypes, schema.DVDMediaType)
}

// findDrives returns the optical drives under the system, where newer BMCs keep them, or else under its managers.
func (s *session) findDrives(ctx context.Context, sys system, managers []manager) ([]drive, error) {
	places := []link{sys.VirtualMedia}
	for _, m := range managers {
		places = append(places, m.VirtualMedia)
	}
	var refusal error
	for _, place := range places {
		drives, err := s.drivesIn(ctx, place)
		if len(drives) > 0 {
			return drives, nil
		}
		if err != nil {
			refusal = err
		}
	}
	if refusal != nil {
		return nil, refusal
	}
	return nil, errors.New("the BMC offers no virtual CD or DVD drive under Systems or Managers: see that virtual media is licensed and turned on")
}

func (s *session) drivesIn(ctx context.Context, place link) ([]drive, error) {
	if place.Path == "" {
		return nil, nil
	}
	all, err := get[collection](ctx, s, place.Path)
	if err != nil {
		return nil, err
	}
	var withAction, others []drive
	for _, member := range all.Members {
		d, err := get[drive](ctx, s, member.Path)
		d.path, d.ID = member.Path, cmp.Or(d.ID, path.Base(member.Path))
		switch {
		case err != nil:
			return nil, err
		case d.optical() && d.Actions.Insert.Target != "":
			withAction = append(withAction, d)
		case d.optical():
			others = append(others, d)
		}
	}
	return append(withAction, others...), nil
}

// eject empties a drive. Like insert, it uses PATCH on a drive that has no actions, as older Lenovo BMCs want.
func (s *session) eject(ctx context.Context, d drive) error {
	err := s.ensure(ctx, change{
		attempts: writeAttempts,
		send: func() error {
			if target := d.Actions.Eject.Target; target != "" {
				// An iLO refuses a request with no body.
				return s.act(ctx, target, object{})
			}
			_, err := s.patch(ctx, d.path, object{"Image": nil, "Inserted": false})
			return err
		},
		done: func() (bool, error) {
			now, err := get[drive](ctx, s, d.path)
			return !now.Inserted, err
		},
	})
	if err != nil {
		return err
	}
	return s.untilInserted(ctx, d, false)
}

// insertAny puts the image in the first drive that takes it: some are reserved for the BMC's own console.
func (s *session) insertAny(ctx context.Context, drives []drive, image string) (drive, error) {
	var first error
	for _, d := range drives {
		// An iDRAC gives a server error while an eject is still under way.
		err := s.ensure(ctx, change{
			attempts: writeAttempts,
			send:     func() error { return s.insert(ctx, d, image) },
			done: func() (bool, error) {
				now, err := get[drive](ctx, s, d.path)
				return now.Inserted && (now.Image == image || now.Image == ""), err
			},
		})
		if err == nil {
			return d, s.untilInserted(ctx, d, true)
		}
		if statusOf(err) == 0 {
			return d, err
		}
		if first == nil {
			first = err
		}
	}
	return drive{}, fmt.Errorf("%w (the BMC itself must be able to reach the image's URL)", first)
}

func (s *session) insert(ctx context.Context, d drive, image string) error {
	if d.Actions.Insert.Target == "" {
		_, err := s.patch(ctx, d.path, object{"Image": image, "Inserted": true, "WriteProtected": true})
		return err
	}
	// Supermicro refuses Inserted and WriteProtected, whose defaults suit us. Others ask for optional parameters.
	parameters := object{"Image": image}
	scheme, _, _ := strings.Cut(image, ":")
	onRequest := []object{
		{"TransferProtocolType": strings.ToUpper(scheme)},
		{"TransferMethod": schema.StreamTransferMethod},
		{"UserName": "none", "Password": "none"},
	}
	for {
		if err := s.act(ctx, d.Actions.Insert.Target, parameters); !addRequested(parameters, onRequest, err) {
			return err
		}
	}
}

// addRequested adds the first group of parameters that is not there yet and that the refusal names.
func addRequested(parameters object, groups []object, refusal error) bool {
	for _, group := range groups {
		for name := range group {
			if parameters[name] == nil && mentions(refusal, name) {
				for name, value := range group {
					parameters[name] = value
				}
				return true
			}
		}
	}
	return false
}

func (s *session) untilInserted(ctx context.Context, d drive, want bool) error {
	return s.until(ctx, func() (bool, error) {
		now, err := get[drive](ctx, s, d.path)
		return now.Inserted == want, err
	})
}
