package swagger

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestJudgesBothWays(t *testing.T) {
	const cluster = "/api/assisted-install/v2/clusters/5f0c2f4e-3c2b-4a57-9d0e-0a1b2c3d4e5f"
	header := http.Header{"Content-Type": {"application/json"}}
	for _, name := range []string{Newest, Oldest} {
		spec := Load(t, name)
		for body, valid := range map[string]bool{`{"name":"lab"}`: true, `{"name":7}`: false} {
			r := httptest.NewRequest(http.MethodPatch, cluster, strings.NewReader(body))
			r.Header = header
			if err := spec.CheckRequest(r); (err == nil) != valid {
				t.Errorf("%s: the request %s gave %v", name, body, err)
			}
		}
		for status, valid := range map[int]bool{401: true, 200: false, 404: false, 418: false} {
			err := spec.CheckResponse(httptest.NewRequest(http.MethodGet, cluster, nil), status, header, []byte(`{"code":401,"message":"no"}`))
			if (err == nil) != valid {
				t.Errorf("%s: status %d gave %v", name, status, err)
			}
		}
	}
}
