// Command miniso writes the recipe for a minimal ISO into its full twin, in place.
//
//	go run ./hack/miniso FULL.iso MINIMAL.iso
//
// FULL.iso must hold a placeholder /coreos/miniso.dat, by custom 16384 zero bytes. MINIMAL.iso is mastered from the
// same tree without that file and without rootfs.img.
package main

import (
	"errors"
	"log"
	"os"

	"agentgen/test/isotest"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 3 {
		log.Fatal("usage: miniso FULL.iso MINIMAL.iso")
	}
	if err := run(os.Args[1], os.Args[2]); err != nil {
		log.Fatal("miniso: ", err)
	}
}

func run(fullPath, minimalPath string) error {
	minimal, err := os.Open(minimalPath)
	if err != nil {
		return err
	}
	defer minimal.Close()
	info, err := minimal.Stat()
	if err != nil {
		return err
	}
	full, err := os.OpenFile(fullPath, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	return errors.Join(isotest.EmbedMinimal(full, minimal, info.Size()), full.Close())
}
