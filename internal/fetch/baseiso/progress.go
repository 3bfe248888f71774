package baseiso

import (
	"fmt"
	"io"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// copyWithProgress copies the rest of a file of which done bytes are there. size is -1 if it is not known.
func copyWithProgress(dst io.Writer, src io.Reader, progress io.Writer, done, size int64) error {
	if f, ok := progress.(*os.File); ok && term.IsTerminal(int(f.Fd())) {
		bar := progressbar.NewOptions64(size, progressbar.OptionSetWriter(f), progressbar.OptionSetDescription("base ISO"),
			progressbar.OptionShowBytes(true), progressbar.OptionShowCount(), progressbar.OptionUseIECUnits(true),
			progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionSetWidth(20))
		_ = bar.Set64(done)
		defer fmt.Fprintln(f)
		dst = io.MultiWriter(dst, bar)
	} else if progress != nil {
		dst = io.MultiWriter(dst, &progressLines{to: progress, done: done, size: size})
	}
	_, err := io.CopyBuffer(dst, src, make([]byte, 256<<10))
	return err
}

// progressLines suits a log: it writes a line for each tenth of the file.
type progressLines struct {
	to         io.Writer
	done, size int64
}

func (p *progressLines) Write(data []byte) (int, error) {
	const mib = 1 << 20
	before := p.done
	p.done += int64(len(data))
	if p.size > 0 && p.done*10/p.size > before*10/p.size {
		fmt.Fprintf(p.to, "base ISO: %d%% of %.1f MiB\n", p.done*100/p.size, float64(p.size)/mib)
	} else if p.size <= 0 && p.done/(100*mib) > before/(100*mib) {
		fmt.Fprintf(p.to, "base ISO: %d MiB\n", p.done/mib)
	}
	return len(data), nil
}
