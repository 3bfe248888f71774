package console

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"agentgen/internal/node/keeper"
	"agentgen/internal/node/server"
	"agentgen/internal/shared/api"
	"agentgen/internal/shared/layers"
	"agentgen/internal/shared/plan"
	"agentgen/internal/shared/prose"
)

// nothing is what to type to empty a field, since Enter alone keeps it.
const nothing = "-"

// form is a list of fields that are changed one at a time, and saved together. It only adds lines, so it works on any terminal.
type form struct {
	title  string
	specs  []layers.Spec
	values layers.Values
	// more describes the keys that lead elsewhere.
	more map[rune]string
	save func(layers.Values) error
}

// edit leads through the forms, until one is saved or left.
func (c *Console) edit(ctx context.Context, k *keeper.Keeper) {
	inventory, err := c.Machine.Inventory()
	if err != nil || len(inventory.Machine()) == 0 {
		c.say("No NIC can be found yet.")
		return
	}
	p, machine := k.Plan(), inventory.Machine()
	// Only the service can tell the other hosts, and they must know of a change to the rendezvous host.
	rendezvous := server.HasRun(c.Machine.Path(plan.StateDir))
	own := form{title: "Network of this host. Its NICs: " + machine.String(), specs: layers.HostForm, values: layers.HostValues(p, machine), more: map[rune]string{}}
	own.save = func(values layers.Values) error {
		if rendezvous {
			id, err := c.Machine.ID(p) // Other hosts may share a MAC with this one.
			if err != nil {
				return err
			}
			return c.Service(ctx, p, api.SettingsPatch{Host: id, Values: values})
		}
		return k.Edit(func(e layers.Edits, base *plan.Plan) (layers.Edits, error) { return e.SetHost(base, machine, values) })
	}
	if rendezvous {
		own.more['a'] = "Name servers, NTP and proxy of all hosts"
	} else if len(p.Hosts) > 0 && k.Shared().HostIndex(inventory.MACs()) < 0 {
		own.more['h'] = "No MAC of this host is listed. Choose which listed host it is"
	}
	switch c.fill(own) {
	case 'h':
		c.standIn(k, machine)
	case 'a':
		var all []layers.Machine
		for _, h := range p.Hosts {
			all = append(all, layers.AsListed(h))
		}
		c.fill(form{title: "Settings of all hosts", specs: layers.ClusterForm, values: layers.ClusterValues(p, all), save: func(values layers.Values) error {
			return c.Service(ctx, p, api.SettingsPatch{Values: values})
		}})
	}
}

// fill returns the key of f.more that was pressed, if it was left that way.
func (c *Console) fill(f form) rune {
	specs := slices.DeleteFunc(slices.Clone(f.specs), func(s layers.Spec) bool { _, possible := f.values[s.Field]; return !possible })
	typed := layers.Values{}
	for {
		c.say("")
		c.say("%s", f.title)
		for i, s := range specs {
			value, mark := f.values[s.Field], ""
			if text, changed := typed[s.Field]; changed {
				value, mark = s.Field.Shown(plan.Secret(text)), " (not saved)"
			}
			c.say("  %d  %-13s %s%s", i+1, s.Label, cmp.Or(value, nothing), mark)
		}
		for key, label := range f.more {
			c.say("  %s  %s", strings.ToUpper(string(key)), label)
		}
		c.say("Press a number to change that field, S to save, or Q to leave.")
		key, err := c.choose(func(key rune) bool {
			return key == 's' || key == 'q' || f.more[key] != "" || key >= '1' && int(key-'1') < len(specs)
		})
		switch {
		case err != nil || key == 'q' || key == 's' && len(typed) == 0:
			return 0
		case f.more[key] != "":
			return key
		case key == 's':
			if c.saved(f.save(typed)) {
				return 0
			}
		case c.ask(specs[key-'1'], typed) != nil:
			return 0
		}
	}
}

// choose waits for a key that is offered. Ctrl-C counts as Q.
func (c *Console) choose(offered func(rune) bool) (rune, error) {
	for {
		key, err := c.keys.next(idleLimit)
		if err != nil || key == 3 {
			return 'q', err
		}
		if offered(lower(key)) {
			return lower(key), nil
		}
	}
}

// ask reads one field. A proxy's URL is not echoed, since it may hold a password and a BMC may keep what it shows.
func (c *Console) ask(s layers.Spec, typed layers.Values) (err error) {
	c.say("%s.", s.Help)
	if len(s.Choices) > 0 {
		c.say("One of %s.", prose.List(s.Choices[1:]))
	}
	c.say("Enter alone keeps the value, and %s empties it.", nothing)
	var text string
	if s.Field.Secret() {
		text, err = c.out.ReadPassword(s.Label + " (not shown as you type): ")
	} else {
		text, err = c.line(s.Label + ": ")
	}
	if text = strings.TrimSpace(text); text == nothing {
		typed[s.Field] = ""
	} else if text != "" {
		typed[s.Field] = text
	}
	return err
}

func (c *Console) line(prompt string) (string, error) {
	c.out.SetPrompt(prompt)
	defer c.out.SetPrompt("")
	return c.out.ReadLine()
}

func (c *Console) saved(err error) bool {
	if err != nil {
		c.say("")
		c.say("NOT SAVED: %s", strings.TrimSuffix(err.Error(), ".")+".")
		return false
	}
	c.say("Saved. The checks run again now. A change that cuts a host off is undone.")
	return true
}

// suggestions is how many listed hosts are shown.
const suggestions = 8

// standIn has the host take the network of a listed one.
func (c *Console) standIn(k *keeper.Keeper, machine layers.Machine) {
	hosts := k.Vacant()
	slices.SortStableFunc(hosts, func(a, b plan.Host) int { return machine.Distance(a) - machine.Distance(b) })
	c.say("")
	for _, nic := range machine {
		c.say("This host has %s on %s.", nic.MAC, nic.Name)
	}
	c.say("Of the listed hosts that it may be, these have the closest MACs:")
	for _, h := range hosts[:min(len(hosts), suggestions)] {
		c.say("  %-17s  %-20s %s", h.Interfaces[0].MAC, h.Hostname, prose.List(h.Addresses))
	}
	c.say("Type the name or MAC of the one that this is, or %s for none. Enter alone goes back.", nothing)
	for {
		name, err := c.line("This host is: ")
		if name = strings.ToLower(strings.TrimSpace(name)); err != nil || name == "" {
			return
		}
		if c.saved(k.Edit(func(e layers.Edits, base *plan.Plan) (layers.Edits, error) {
			i := max((&plan.Plan{Hosts: hosts}).HostIndex([]string{name}), slices.IndexFunc(hosts, func(h plan.Host) bool { return h.Hostname == name }))
			switch {
			case name == nothing:
				return e.StandIn(base, machine, -1)
			case i < 0:
				return nil, fmt.Errorf("no listed host that is missing has the name or MAC %.64q", name)
			}
			return e.StandIn(base, machine, base.HostIndex([]string{hosts[i].Interfaces[0].MAC}))
		})) {
			return
		}
	}
}
