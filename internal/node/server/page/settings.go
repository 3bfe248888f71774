package page

import (
	"io"

	"agentgen/internal/node/state"
	"agentgen/internal/shared/api"
	"agentgen/internal/shared/layers"
	"agentgen/internal/shared/plan"
)

// trial is the latest change of settings.
type trial struct {
	Message, Tone string
	// MovesTo is the page's new address, while that is being tried.
	MovesTo string
}

var trialTones = map[api.TrialState]string{api.TrialRunning: "busy", api.TrialKept: "good", api.TrialUndone: "bad"}

func newTrial(v *state.View) *trial {
	latest := v.Settings.Latest
	if latest.ID == "" {
		return nil
	}
	t := &trial{Message: latest.Message, Tone: trialTones[latest.State]}
	if latest.State == api.TrialRunning && latest.RendezvousIP != v.Plan.RendezvousIP {
		t.MovesTo = "http://" + (&plan.Plan{RendezvousIP: latest.RendezvousIP}).ServiceAddress() + "/"
	}
	return t
}

type settingsForm struct {
	// HostID and Hostname are empty in the form for all hosts.
	HostID, Hostname, Note string
	Fields                 []formField
}

type formField struct {
	layers.Spec
	Value string
}

// fields leaves out those that have no value, since they cannot be changed.
func fields(form []layers.Spec, values layers.Values) (all []formField) {
	for _, spec := range form {
		if value, possible := values[spec.Field]; possible {
			all = append(all, formField{spec, value})
		}
	}
	return all
}

// Network writes the form for a host's main network.
func (r *Renderer) Network(w io.Writer, v *state.View, h *state.HostDetail) error {
	machine := h.Inventory.Machine()
	form := settingsForm{HostID: h.ID, Hostname: h.Hostname, Fields: fields(layers.HostForm, layers.HostValues(v.Plan, machine))}
	for i := range form.Fields {
		if f := &form.Fields[i]; f.Field == layers.Ports {
			f.Help += ". It has " + machine.String()
		}
	}
	if h.Rendezvous {
		form.Note = "This is the rendezvous host: if you change its address, the page moves there."
	}
	return r.templates.ExecuteTemplate(w, "settings-form", form)
}

// Settings writes the form for what all hosts share.
func (r *Renderer) Settings(w io.Writer, v *state.View) error {
	values := layers.ClusterValues(v.Plan, v.Machines)
	form := settingsForm{Fields: fields(layers.ClusterForm, values)}
	if values[layers.DNS] == "" {
		form.Note = "The hosts have different name servers, or none of their own. Leave that field empty to keep it so."
	}
	return r.templates.ExecuteTemplate(w, "settings-form", form)
}
