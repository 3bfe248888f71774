package lab

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// patience bounds each exchange with QEMU, on a machine that may be very busy.
const patience = 2 * time.Minute

// escape protects a value in one of QEMU's comma-separated options.
func escape(value string) string { return strings.ReplaceAll(value, ",", ",,") }

func streamNetdev(id, socket string) string {
	return "stream,id=" + id + ",server=off,addr.type=unix,addr.path=" + escape(socket)
}

// process is one running QEMU, with its QMP connection.
type process struct {
	cmd    *exec.Cmd
	stderr bytes.Buffer
	exited chan struct{}

	conn    net.Conn
	calling sync.Mutex
	replies chan qmpMessage
	// drained is closed when QMP has ended, after which rebooted is final.
	drained  chan struct{}
	rebooted atomic.Bool
}

type qmpMessage struct {
	Return json.RawMessage
	Error  *struct{ Desc string }
	Event  string
	Data   struct{ Reason string }
}

// startQEMU runs QEMU and has it connect back to the socket, which spares us polling for it.
func startQEMU(program, socket string, args []string) (*process, error) {
	listener, err := net.Listen("unix", socket)
	if err != nil {
		return nil, err
	}
	defer listener.Close()
	p := &process{exited: make(chan struct{}), replies: make(chan qmpMessage, 1), drained: make(chan struct{})}
	p.cmd = exec.Command(program, append([]string{"-nodefaults", "-display", "none", "-qmp", "unix:" + escape(socket)}, args...)...)
	p.cmd.Stderr, p.cmd.SysProcAttr, p.cmd.WaitDelay = &p.stderr, childAttributes(), time.Second
	if err := p.cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		_ = p.cmd.Wait()
		_ = listener.Close()
		close(p.exited)
	}()
	defer time.AfterFunc(patience, func() { _ = listener.Close() }).Stop()
	if p.conn, err = listener.Accept(); err != nil {
		p.kill()
		return nil, p.failure()
	}
	go p.read()
	if _, err := p.call("qmp_capabilities", nil); err != nil {
		p.kill()
		return nil, err
	}
	return p, nil
}

func (p *process) read() {
	defer close(p.drained)
	defer p.conn.Close()
	for decoder := json.NewDecoder(p.conn); ; {
		var m qmpMessage
		if decoder.Decode(&m) != nil {
			return
		}
		if m.Return != nil || m.Error != nil {
			p.replies <- m
		} else if m.Event == "SHUTDOWN" && m.Data.Reason == "guest-reset" {
			p.rebooted.Store(true)
		}
	}
}

type arguments = map[string]any

// call runs one QMP command.
func (p *process) call(command string, args arguments) (json.RawMessage, error) {
	p.calling.Lock()
	defer p.calling.Unlock()
	request := arguments{"execute": command}
	if args != nil {
		request["arguments"] = args
	}
	// If the write fails, QEMU has gone, and its own words say why.
	_ = json.NewEncoder(p.conn).Encode(request)
	select {
	case m := <-p.replies:
		if m.Error != nil {
			return nil, fmt.Errorf("QEMU refused %s: %s", command, m.Error.Desc)
		}
		return m.Return, nil
	case <-p.exited:
		return nil, p.failure()
	case <-time.After(patience):
		p.kill()
		return nil, fmt.Errorf("QEMU did not answer %s within %s", command, patience)
	}
}

// failure describes a process that has exited.
func (p *process) failure() error {
	text := strings.TrimSpace(p.stderr.String())
	if strings.Contains(text, "'stream'") {
		text += " (the lab needs QEMU 7.2 or later)"
	}
	return fmt.Errorf("QEMU ended (%s): %s", p.cmd.ProcessState, text)
}

func (p *process) kill() {
	_ = p.cmd.Process.Signal(os.Kill)
	<-p.exited
}
