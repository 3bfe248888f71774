package osinstall

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gofrs/flock"

	"agentgen/internal/node/host"
	"agentgen/internal/shared/api"
)

// job is the directory of one run of coreos-installer. The writer, a process apart from the agent, holds the lock
// while it lives, creates the log before it starts the tool, and leaves the result. The agent only reads.
type job string

const (
	commandFile  = "command.json"
	ignitionFile = "config.ign"
	lockFile     = "lock"
	logFile      = "log"
	resultFile   = "result.json"
)

func (j job) path(name string) string { return filepath.Join(string(j), name) }

// command is what the writer runs.
type command struct {
	Version int      `json:"version"`
	Program string   `json:"program"`
	Args    []string `json:"args"`
	// Wipe names the disks that are freed and wiped first, as under /sys/block.
	Wipe []string `json:"wipe,omitempty"`
}

// result is how the command ended. Error is empty after success.
type result struct {
	Version int    `json:"version"`
	Program string `json:"program,omitempty"`
	Error   string `json:"error,omitempty"`
}

// RunJob is the writer: it runs the job in dir, unless that has been done before, and copies the tool's words to echo.
func RunJob(m *host.Machine, dir string, echo io.Writer) error {
	j := job(dir)
	var c command
	if found, err := load(j.path(commandFile), &c); !found {
		return errors.Join(err, fmt.Errorf("there is no job in %s", dir))
	}
	lock := flock.New(j.path(lockFile))
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()
	log, err := os.OpenFile(j.path(logFile), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := exec.Command(c.Program, c.Args...)
	cmd.Stdout = io.MultiWriter(log, echo)
	cmd.Stderr = cmd.Stdout
	outcome := result{Version: formatVersion}
	if err := m.Wipe(context.Background(), c.Wipe); err != nil {
		outcome.Program, outcome.Error = "Freeing the disks", err.Error()
	} else if err := cmd.Run(); err != nil {
		outcome.Program, outcome.Error = filepath.Base(c.Program), err.Error()
	}
	return store(j.path(resultFile), outcome)
}

// observe says how the job stands, and whether it may still write.
func (j job) observe() (work api.Work, active bool, err error) {
	if _, err := os.Stat(j.path(logFile)); err != nil {
		return api.Work{Stage: stageStarting}, true, nil
	}
	// The lock is tried before the result is read: a writer that has let go has left whatever it will.
	lock := flock.New(j.path(lockFile))
	ended, err := lock.TryLock()
	if err = errors.Join(err, lock.Close()); err != nil {
		return work, true, err
	}
	outcome := result{Error: "it was killed"}
	if ended {
		var stored result
		found, err := load(j.path(resultFile), &stored)
		if err != nil {
			return work, true, err
		}
		if found {
			outcome = stored
		}
	}
	output, err := os.ReadFile(j.path(logFile))
	work = progress(string(output))
	switch {
	case !ended:
	case outcome.Error == "":
		work.Percent = 100
	default:
		work.Failed, work.Detail = true, failure(string(output), outcome)
	}
	return work, !ended, err
}

var progressLine = regexp.MustCompile(`Read \w+ .*\((\d+)%\)`)

// detailLimit bounds what is passed on of the tool's words, in bytes.
const detailLimit = 1000

func outputLines(output string) []string {
	var lines []string
	for line := range strings.FieldsFuncSeq(output, func(r rune) bool { return r == '\n' || r == '\r' }) {
		if line = strings.Join(strings.Fields(line), " "); line != "" {
			lines = append(lines, line)
		}
	}
	return lines
}

// progress stops at 99 percent, since the tool has more to do after the copy.
func progress(output string) api.Work {
	work := api.Work{Stage: stageWriting}
	for _, line := range outputLines(output) {
		if match := progressLine.FindStringSubmatch(line); match != nil {
			percent, _ := strconv.Atoi(match[1]) // Too many digits give the largest int.
			work.Percent = min(percent, 99)
		}
		work.Detail = line[:min(len(line), detailLimit)]
	}
	return work
}

// failure quotes the tool from its first error on. Its last line is only ever "install failed".
func failure(output string, outcome result) string {
	lines := slices.DeleteFunc(outputLines(output), progressLine.MatchString)
	first := slices.IndexFunc(lines, func(line string) bool {
		return strings.HasPrefix(strings.ToLower(line), "error") || strings.HasPrefix(line, "Partitions in use")
	})
	if first < 0 {
		first = max(0, len(lines)-3)
	}
	message := cmp.Or(outcome.Program, "coreos-installer") + " failed (" + outcome.Error + ")"
	if words := strings.Join(lines[first:], " "); words != "" {
		message += ": " + words[:min(len(words), detailLimit)]
	}
	return message
}
