//go:build linux

// Command program is the engine double as one static file. As the entry point of a synthetic release's images it plays
// the service, the database and cp, by its arguments; copied out to a lab guest it plays the agent.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/google/uuid"

	"agentgen/internal/node/host"
	"agentgen/internal/shared/plan"
	"agentgen/test/bootstrap"
	"agentgen/test/enginedouble"
)

func main() {
	var err error
	switch args := os.Args[1:]; {
	case len(args) == 0:
		err = service()
	case strings.Join(args, " ") == "/bin/bash start_db.sh":
		err = database()
	case len(args) == 3 && args[0] == "cp":
		err = copyFile(args[1], args[2])
	default:
		err = agent()
	}
	if err != nil {
		log.Fatal(err)
	}
}

func copyFile(from, dir string) error {
	data, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, filepath.Base(from)), data, 0o755)
}

// database holds connections open. The rows are in the service, which treats them as lost when its connection ends.
func database() error {
	if os.Getuid() == 0 {
		return errors.New(`"root" execution of the PostgreSQL server is not permitted`)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:5432")
	for err == nil {
		var conn net.Conn
		if conn, err = listener.Accept(); err == nil {
			go func() { _, _ = conn.Read(make([]byte, 1)) }()
		}
	}
	return err
}

func service() error {
	env, db := enginedouble.ParseEnv(strings.Join(os.Environ(), "\n")), &enginedouble.Database{}
	needed := []string{"/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", "/etc/containers/registries.conf"}
	if env["BOOTSTRAP_HOST_MAC"] != "" {
		needed = append(needed, env["EPHEMERAL_INSTALLER_CLUSTER_TLS_CERTS_OVERRIDE_DIR"]+"/admin-kubeconfig-signer.key")
	}
	for _, mounted := range needed {
		if _, err := os.ReadFile(mounted); err != nil {
			return err
		}
	}
	s, err := enginedouble.NewService("", env, db)
	if err != nil {
		return err
	}
	address := net.JoinHostPort(env["DB_HOST"], env["DB_PORT"])
	conn, err := net.Dial("tcp", address)
	for ; err != nil; conn, err = net.Dial("tcp", address) {
		time.Sleep(time.Second)
	}
	go func() {
		_, _ = conn.Read(make([]byte, 1))
		db.Stop()
	}()
	log.Print("serving on :8090")
	return http.ListenAndServe(":8090", s)
}

func agent() error {
	a := enginedouble.Agent{Token: os.Getenv("PULL_SECRET_TOKEN"), Poll: 2 * time.Second}
	flag.StringVar(&a.URL, "url", "", "the engine")
	flag.StringVar(&a.InfraEnvID, "infra-env-id", "", "the infra-env")
	flag.StringVar(&a.Image, "agent-version", "", "this program's image")
	flag.Bool("insecure", false, "accepted, as by the real agent")
	flag.Parse()
	if _, err := os.Stat(plan.Path); err != nil {
		return fmt.Errorf("the agent changes its host, and so runs only on one booted from an agentgen image: %w", err)
	}
	machine := host.Local()
	var err error
	if a.Inventory, err = machine.Inventory(); err != nil {
		return err
	}
	a.HostID = uuid.NewMD5(uuid.Nil, []byte(strings.Join(a.Inventory.MACs(), ""))).String()
	var ordered enginedouble.InstallOrder
	a.Download = downloadConfig
	a.Ordered = func(order enginedouble.InstallOrder) {
		ordered = order
		log.Printf("install order: %+v", order)
		// The real installer writes to the journal by itself, under this tag.
		if _, err := host.RunProgram(context.Background(), "sh", "-c", `printf 'MESSAGE=the installer has started\nTAG=installer\n' | logger --journald`); err != nil {
			log.Print(err)
		}
	}
	a.Stage = func(ctx context.Context, stage string) error {
		switch stage {
		case "Writing image to disk":
			return writeWorker(ctx, ordered)
		// Only the bootstrap host has the next stage, and only in a cluster of several the one after it.
		case "Waiting for bootkube":
			return startBootstrap(ctx)
		case "Waiting for controller":
			for _, err := os.Stat(bootstrap.Done); err != nil; _, err = os.Stat(bootstrap.Done) {
				time.Sleep(time.Second)
			}
		}
		return nil
	}
	a.Run(context.Background())
	return nil
}

// startBootstrap does what the real installer does with the bootstrap Ignition config.
func startBootstrap(ctx context.Context) error {
	files, err := bootstrap.Files()
	for _, f := range files {
		err = errors.Join(err, os.WriteFile(f.Path, f.Content, f.Mode))
	}
	if err == nil {
		_, err = host.RunProgram(ctx, bootstrap.Script, "install")
	}
	return err
}
