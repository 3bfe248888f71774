package server

import (
	"net/http"

	"agentgen/internal/shared/api"
)

const (
	sessionPath = "/api/agentgen/v1/session"

	clusterPath  = api.V2Path + "/clusters/{cluster}"
	infraEnvPath = api.V2Path + "/infra-envs/{infraEnv}"

	contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
		"base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
)

type route struct {
	pattern string
	allowed caller
	handler http.HandlerFunc
}

// routeTable is every route, with who may use it.
func (s *Server) routeTable() []route {
	return []route{
		{"GET /{$}", anyone, s.home},
		{"GET /static/{file}", anyone, static},
		{"GET /ui/phase", anyone, s.phase},
		{"GET /ui/update", operator, s.update},
		{"GET /ui/events", operator, s.history},
		{"GET /ui/stream", operator, s.stream},
		{"GET /ui/review", operator, s.review},
		{"GET /ui/hosts/{host}", operator, s.hostDetail},
		{"GET /ui/hosts/{host}/include", operator, s.include},
		{"GET /ui/hosts/{host}/network", operator, s.networkForm},
		{"GET /ui/settings", operator, s.settingsForm},
		{"POST " + sessionPath, anyone, s.signIn},
		{"DELETE " + sessionPath, operator, s.signOut},

		{"POST " + api.ReportPath, host, s.report},
		{"GET " + api.OverviewPath, operator, s.overview},
		{"GET " + api.RecordPath, operator, s.record},
		{"PATCH " + api.HostsPath + "/{host}", operator, s.patchHost},
		{"PATCH " + api.SettingsPath, operator, s.patchSettings},
		{"GET " + api.PlanPath, operator, withToken(s.getPlan)},
		{"PUT " + api.PlanPath, operator, withToken(s.putPlan)},

		{"GET " + api.V2Path + "/clusters", operator, s.v2ListClusters},
		{"GET " + clusterPath, operator, s.ofCluster(s.v2GetCluster)},
		{"PATCH " + clusterPath, operator, s.ofCluster(s.v2PatchCluster)},
		{"GET " + clusterPath + "/hosts", operator, s.ofCluster(s.v2ListClusterHosts)},
		{"POST " + clusterPath + "/actions/install", operator, s.ofCluster(s.v2Install)},
		{"POST " + clusterPath + "/actions/cancel", operator, s.ofCluster(s.v2Cancel)},
		{"GET " + clusterPath + "/downloads/credentials", operator, s.ofCluster(s.v2Credentials)},
		{"GET " + clusterPath + "/logs", operator, s.ofCluster(s.v2Logs)},
		{"GET " + api.V2Path + "/infra-envs", operator, s.v2ListInfraEnvs},
		{"GET " + infraEnvPath, operator, s.ofInfraEnv(s.v2GetInfraEnv)},
		{"GET " + infraEnvPath + "/hosts", operator, s.v2ListHosts},
		{"GET " + infraEnvPath + "/hosts/{host}", operator, s.ofInfraEnv(s.v2GetHost)},
		{"PATCH " + infraEnvPath + "/hosts/{host}", operator, s.ofInfraEnv(s.v2PatchHost)},
		{"GET " + api.V2Path + "/events", operator, s.v2ListEvents},
		{"GET " + api.V2Path + "/clusters/default-config", operator, notImplemented},
		{api.V2Path + "/", operator, notImplemented},
	}
}

func (s *Server) routes() http.Handler {
	mux := http.NewServeMux()
	for _, r := range s.routeTable() {
		mux.Handle(r.pattern, s.only(r.allowed, r.handler))
	}
	crossSite := http.NewCrossOriginProtection()
	crossSite.SetDenyHandler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		writeError(w, r, http.StatusForbidden, "A page of another site may not change anything here.")
	}))
	guarded := crossSite.Handler(mux)
	console := http.NewServeMux()
	console.HandleFunc("PATCH "+api.SettingsPath, s.patchSettings)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if fromConsole(r) {
			console.ServeHTTP(w, r)
			return
		}
		header := w.Header()
		header.Set("Content-Security-Policy", contentPolicy)
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")
		guarded.ServeHTTP(w, r)
	})
}

func notImplemented(w http.ResponseWriter, r *http.Request) {
	writeError(w, r, http.StatusNotImplemented, "agentgen does not implement this part of the assisted-service API.")
}
