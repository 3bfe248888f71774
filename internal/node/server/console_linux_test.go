package server

import (
	"context"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"agentgen/internal/shared/api"
)

func TestTheConsolesSocketTakesOnlyAPatch(t *testing.T) {
	r := newRig(t, openShiftPlan(3, 0))
	r.console = true
	r.start()
	r.reportAll()
	const patch, body = "PATCH " + api.SettingsPath, `{"values":{"ntp":"192.0.2.123"}}`
	r.send("https", patch, body).want(t, http.StatusUnauthorized)

	socket := ConsoleSocket(r.dir)
	if dir, err := os.Stat(filepath.Dir(socket)); err != nil || dir.Mode().Perm() != 0o700 {
		t.Fatalf("the socket's directory is %v: %v", dir, err)
	}
	transport := r.http.Transport.(*http.Transport).Clone()
	transport.DialContext = func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", socket)
	}
	r.http.Transport = transport
	for _, route := range r.server.routeTable() {
		line := strings.NewReplacer("{$}", "", "{file}", "app.js").Replace(route.pattern)
		if !strings.Contains(line, " ") {
			line = "GET " + line
		}
		if line != patch {
			r.call(line, "{}").want(t, http.StatusNotFound, "404 page not found")
		}
	}
	r.send("https", patch, `{"values":{"ntp":"a/b"}}`).want(t, http.StatusBadRequest, "NTP servers")
	r.send("https", patch, body).want(t, http.StatusAccepted, `"trying"`)
	if orders := r.report(1); orders.Settings.Layers == nil || orders.Settings.Layers.Over(r.plan).Cluster.NTPSources[0] != "192.0.2.123" {
		t.Errorf("a host is given %+v", orders.Settings)
	}
}
