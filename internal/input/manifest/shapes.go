package manifest

import (
	"context"
	"embed"

	"agentgen/internal/cluster/located"
)

// surveying returns a loader of an empty directory.
func surveying(r *located.Reader) *loader {
	l := bareLoader(embed.FS{}, ".")
	l.Reader, l.ctx, l.outside.mode = r, context.Background(), SecretsUnread
	return l
}

// InstallConfigShape is what install-config.yaml may hold.
func InstallConfigShape() *located.Shape {
	return located.Survey(func(r *located.Reader, doc field) {
		l := surveying(r)
		if l.decodeInstallConfig(doc); l.platformHosts.Given() {
			l.readHosts(l.platformHosts, l.platformHost)
		}
	})
}

// AgentConfigShape is what agent-config.yaml may hold.
func AgentConfigShape() *located.Shape {
	return located.Survey(func(r *located.Reader, doc field) { surveying(r).decodeAgentConfig(doc) })
}

// SettingsShape is what agentgen.yaml may hold, but for the windows section, which has a reader of its own.
func SettingsShape() *located.Shape {
	return located.Survey(func(r *located.Reader, doc field) { surveying(r).readSettings(doc) })
}
