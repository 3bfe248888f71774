package image

import (
	"crypto/sha256"
	"fmt"
	"weak"
)

// largePart is the size from which a part's digest is remembered, since many images may share that part.
const largePart = 1 << 20

// partID does not keep the part in memory.
type partID struct {
	start weak.Pointer[byte]
	size  int
}

// Fingerprint stands for all that the image adds to its base, and where. Two images of one base that have the same
// fingerprint have the same bytes. It reads nothing of the base, and may differ between releases.
func (m *Image) Fingerprint() [sha256.Size]byte {
	sum := sha256.New()
	for _, pc := range m.pieces {
		if pc.data == nil {
			fmt.Fprintln(sum, pc.from, pc.size)
		} else {
			fmt.Fprintf(sum, "%x\n", m.source.digest(pc.data))
		}
	}
	return [sha256.Size]byte(sum.Sum(nil))
}

func (s *source) digest(data []byte) [sha256.Size]byte {
	if len(data) < largePart {
		return sha256.Sum256(data)
	}
	id := partID{weak.Make(&data[0]), len(data)}
	sum, known := s.digests.Load(id)
	if !known {
		sum = sha256.Sum256(data)
		s.digests.Store(id, sum)
	}
	return sum.([sha256.Size]byte)
}
