package secrets

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/golang-jwt/jwt/v5"
	"golang.org/x/crypto/bcrypt"

	"agentgen/internal/shared/plan"
)

func testPlan(mode plan.Mode) *plan.Plan {
	return &plan.Plan{Mode: mode, RendezvousIP: netip.MustParseAddr("192.0.2.11"), Cluster: plan.Cluster{Name: "rack7", BaseDomain: "example.com"}}
}

func mustEnsure(t *testing.T, dir string, mode plan.Mode) *Secrets {
	t.Helper()
	s, err := Ensure(t.Context(), dir, testPlan(mode))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func write(t *testing.T, path, content string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)); err != nil {
		t.Fatal(err)
	}
}

func TestOpenShiftCredentials(t *testing.T) {
	dir := t.TempDir()
	s := mustEnsure(t, dir, plan.ModeOpenShift)
	auth := s.ForPlan(plan.ModeOpenShift)

	for _, name := range signerNames {
		pair, err := tls.X509KeyPair([]byte(auth.ClusterTLS[name+".crt"]), []byte(auth.ClusterTLS[name+".key"]))
		if err != nil || !pair.Leaf.IsCA || pair.Leaf.Subject.String() != "CN="+name+",OU=openshift" {
			t.Fatalf("%s: %v", name, err)
		}
		block, _ := pem.Decode([]byte(auth.ClusterTLS[name+".key"]))
		if _, err := x509.ParsePKCS1PrivateKey(block.Bytes); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
	password := read(t, Path(dir, PasswordFile))
	if !regexp.MustCompile(`^\w{5}(-\w{5}){3}$`).MatchString(password) ||
		bcrypt.CompareHashAndPassword([]byte(auth.ClusterTLS["kubeadmin-password.hash"]), []byte(password)) != nil {
		t.Error("the password has the wrong shape or hash")
	}
	for scheme, token := range map[string]plan.Secret{"userAuth": auth.EngineUserToken, "agentAuth": auth.EngineAgentToken} {
		claims := jwt.MapClaims{}
		_, err := jwt.ParseWithClaims(string(token), claims, func(*jwt.Token) (any, error) {
			return jwt.ParseECPublicKeyFromPEM([]byte(auth.EnginePublicKey))
		})
		if err != nil || claims["auth_scheme"] != scheme || claims["infra_env_id"] != s.InfraEnvID {
			t.Errorf("%s: %v, %v", scheme, claims, err)
		}
	}

	carried, _ := json.Marshal(auth)
	printed := fmt.Sprintf("%v %+v %#v", s, s.OpenShift, s.OpenShift)
	for _, secret := range []string{string(s.Token), password} {
		if strings.Contains(string(carried)+printed, secret) {
			t.Error("the plan or a printout holds the token or the password")
		}
	}
	if a := s.ForPlan(plan.ModeOS); a.ClusterTLS != nil || a.Kubeconfig != "" {
		t.Error("the os mode carries the cluster's keys")
	}
	for _, name := range append(copyNames, StoreFile) {
		if info, err := os.Stat(Path(dir, name)); err != nil || runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
			t.Errorf("%s: %v, %v", name, info, err)
		}
	}
}

func TestMadeOnceEvenInParallel(t *testing.T) {
	dir := t.TempDir()
	var got [4]*Secrets
	var wg sync.WaitGroup
	for i := range got {
		wg.Go(func() { got[i], _ = Ensure(t.Context(), dir, testPlan(plan.ModeOS)) })
	}
	wg.Wait()
	for _, s := range got {
		if s == nil || s.encode() != got[0].encode() {
			t.Fatal("the runs disagree")
		}
	}
	if exists(Path(dir, KubeconfigFile)) {
		t.Error("the os mode wrote a kubeconfig")
	}

	first := mustEnsure(t, dir, plan.ModeOpenShift)
	edited := read(t, Path(dir, KubeconfigFile)) + "preferences: {}\n"
	write(t, Path(dir, KubeconfigFile), edited)
	if err := os.Remove(Path(dir, PasswordFile)); err != nil {
		t.Fatal(err)
	}
	if again := mustEnsure(t, dir, plan.ModeOpenShift); first.Token != got[0].Token || first.encode() != again.encode() {
		t.Error("the secrets changed")
	}
	if read(t, Path(dir, KubeconfigFile)) != edited || read(t, Path(dir, PasswordFile)) != string(first.OpenShift.Password) {
		t.Error("an edited copy was replaced, or a lost one was not")
	}
}

func TestRefusalsLeaveFilesAloneAndRotateSetsThemAside(t *testing.T) {
	other := t.TempDir()
	p := testPlan(plan.ModeOS)
	p.Cluster.Name = "rack8"
	if _, err := Ensure(t.Context(), other, p); err != nil {
		t.Fatal(err)
	}
	for name, tc := range map[string]struct{ file, content, want string }{
		"another installer's": {KubeconfigFile, "client-key-data: c29tZW9uZQ==", "did not make"},
		"another cluster's":   {StoreFile, read(t, Path(other, StoreFile)), "made for the cluster rack8.example.com, not rack7.example.com"},
		"damaged":             {StoreFile, `{"version":1,"token":"hunter2`, "is damaged"},
		"newer":               {StoreFile, `{"version":2}`, "use a newer agentgen"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			write(t, Path(dir, tc.file), tc.content)
			_, err := Ensure(t.Context(), dir, testPlan(plan.ModeOpenShift))
			if err == nil || !strings.Contains(err.Error(), tc.want) || strings.Contains(err.Error(), "hunter2") {
				t.Errorf("got %v", err)
			}
			if read(t, Path(dir, tc.file)) != tc.content || exists(Path(dir, TokenFile)) {
				t.Error("auth/ changed")
			}
			s, aside, err := Rotate(t.Context(), dir, testPlan(plan.ModeOS))
			if err != nil || s.Name != "rack7" || read(t, filepath.Join(aside, tc.file)) != tc.content {
				t.Errorf("rotating: %v", err)
			}
		})
	}
}

func TestRotatePasswordSurvivesALostAnswer(t *testing.T) {
	dir := t.TempDir()
	old := string(mustEnsure(t, dir, plan.ModeOpenShift).OpenShift.Password)
	var taken plan.Secret
	if _, err := RotatePassword(t.Context(), dir, func(hash plan.Secret) error { taken = hash; return os.ErrDeadlineExceeded }); err == nil {
		t.Fatal("no error")
	}
	if read(t, Path(dir, PasswordFile)) != old {
		t.Error("the password changed without the cluster's word")
	}
	aside, err := RotatePassword(t.Context(), dir, func(plan.Secret) error { return nil })
	if err != nil {
		t.Fatal(err)
	}
	now := read(t, Path(dir, PasswordFile))
	if bcrypt.CompareHashAndPassword([]byte(taken), []byte(now)) != nil || read(t, filepath.Join(aside, PasswordFile)) != old {
		t.Error("a password was lost")
	}
	if string(mustEnsure(t, dir, plan.ModeOpenShift).OpenShift.Password) != now {
		t.Error("the next image would carry the old password")
	}
}

// Files in testdata are never edited: a release wrote each. Their keys open nothing.
func TestReleasedAuthOpensWhole(t *testing.T) {
	released, dir := filepath.Join("testdata", "v1", "auth"), t.TempDir()
	if err := os.CopyFS(dir, os.DirFS(released)); err != nil {
		t.Fatal(err)
	}
	if got := mustEnsure(t, dir, plan.ModeOpenShift).encode(); got != read(t, Path(released, StoreFile)) {
		t.Errorf("it opens as\n%s", got)
	}
}
