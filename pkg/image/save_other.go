//go:build !linux

package image

import "os"

func reflink(_, _ *os.File) bool { return false }

func reserve(*os.File, int64) error { return nil }
