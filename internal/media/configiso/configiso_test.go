package configiso

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"agentgen/internal/shared/configimage"
	"agentgen/internal/shared/plan"
)

func sample(t *testing.T) (c *configimage.Config, iso []byte, path string) {
	c = &configimage.Config{Version: 1, Plan: &plan.Plan{Version: 1, Mode: plan.ModeOS, Cluster: plan.Cluster{Name: "one"}}}
	path = filepath.Join(t.TempDir(), configimage.ISOName)
	iso, err := Write(c)
	if err := errors.Join(err, os.WriteFile(path, iso, 0o600)); err != nil {
		t.Fatal(err)
	}
	return c, iso, path
}

func TestDamageIsNeverMisread(t *testing.T) {
	want, iso, path := sample(t)
	f, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	refused := 0
	for _, start := range []int{descriptorAt, rootAt, fileAt} {
		for at := start * sector; at < start*sector+256; at++ {
			_, _ = f.WriteAt([]byte{^iso[at]}, int64(at))
			if got, err := Read(path); errors.Is(err, configimage.ErrDamaged) {
				refused++
			} else if !errors.Is(err, ErrOther) && !reflect.DeepEqual(got, want) {
				t.Errorf("with byte %d changed: %+v, %v", at, got, err)
			}
			_, _ = f.WriteAt(iso[at:at+1], int64(at))
		}
	}
	if got, err := Read(path); !reflect.DeepEqual(got, want) || refused < 100 {
		t.Errorf("%d were refused, and the whole one gives %+v, %v", refused, got, err)
	}
	for _, size := range []int64{fileAt*sector + 20, rootAt * sector, terminatorAt * sector} {
		_ = f.Truncate(size)
		if _, err := Read(path); !errors.Is(err, configimage.ErrDamaged) {
			t.Errorf("cut to %d bytes: %v", size, err)
		}
	}
}
