//go:build !linux

package atomicfile

import "os"

func openUnnamed(string) (*os.File, func(name string) error) { return nil, nil }
