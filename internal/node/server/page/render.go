// Package page renders the web UI from a state.View.
package page

import (
	"crypto/rand"
	"fmt"
	"html/template"
	"io"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"agentgen/data/ui"
	"agentgen/internal/node/state"
	"agentgen/internal/shared/api"
)

// sectionNames are the templates that make up the live page, beside the rows. Each gives an element with that ID.
var sectionNames = []string{"status", "tally", "cluster", "settings", "downloads", "events"}

// Renderer renders one cluster's pages. It is safe for concurrent use.
type Renderer struct {
	templates *template.Template

	mu     sync.Mutex
	latest *Frame
	// reviews are the last that were shown, the newest first.
	reviews []*api.Overview
}

// NewRenderer parses the templates.
func NewRenderer() (*Renderer, error) {
	templates, err := template.New("").Funcs(functions).ParseFS(ui.FS, "templates/*.html")
	if err != nil {
		return nil, fmt.Errorf("parsing the page's templates: %w", err)
	}
	return &Renderer{templates: templates, latest: &Frame{run: rand.Text()}}, nil
}

// Frame is the live parts of the page at one moment. All open pages share it, and nothing changes it.
type Frame struct {
	View *state.View
	Rows []Fragment

	// run tells this process's frames from those before a restart. serial counts them, and reordered is the serial
	// of the last one in which rows came, went or moved.
	run               string
	serial, reordered int

	made     time.Time
	sections []Fragment
	byID     map[string]*Fragment
}

// Fragment is one element of the page.
type Fragment struct {
	ID   string
	HTML template.HTML
	// changed is the serial of the frame that first had this HTML.
	changed int
	// row is what HTML was made from, if it is a row.
	row *row
}

// Title is the page's title, which leads with the phase so that a tab in the background shows it.
func (f *Frame) Title() string {
	return fmt.Sprintf("%s · %s · agentgen", PhaseLook(f.View.Phase).Label, f.View.Name)
}

// ClusterPath is the cluster's route in the API.
func (f *Frame) ClusterPath() string { return api.ClusterPath(f.View.ClusterID) }

// Section returns one of the sections.
func (f *Frame) Section(name string) template.HTML { return f.byID[name].HTML }

// Frame returns a frame of what view gives, or the last one if that is younger than maxAge. Only the rows that have
// changed are rendered again, so the work grows neither with the open pages nor much with the hosts.
func (r *Renderer) Frame(view func() *state.View, maxAge time.Duration) (*Frame, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if time.Since(r.latest.made) < maxAge {
		return r.latest, nil
	}
	v := view()
	if v == r.latest.View {
		return r.latest, nil
	}
	f := &Frame{View: v, run: r.latest.run, serial: r.latest.serial + 1, made: time.Now(), byID: map[string]*Fragment{}}
	f.sections, f.Rows = make([]Fragment, len(sectionNames)), make([]Fragment, len(v.Details))
	model := newOverview(v.Plan, v)
	for i, name := range sectionNames {
		html, err := r.render(name, model)
		if err != nil {
			return nil, err
		}
		f.sections[i] = Fragment{ID: name, HTML: html}
		f.index(&f.sections[i], r.latest)
	}
	for i := range v.Details {
		var err error
		if f.Rows[i], err = r.renderRow(newRow(v.Plan, v, i)); err != nil {
			return nil, err
		}
		f.index(&f.Rows[i], r.latest)
	}
	f.reordered = f.serial
	if slices.EqualFunc(f.Rows, r.latest.Rows, func(a, b Fragment) bool { return a.ID == b.ID }) {
		f.reordered = r.latest.reordered
	}
	r.latest = f
	return f, nil
}

// index files one of the frame's fragments under its ID, and dates it.
func (f *Frame) index(fragment *Fragment, previous *Frame) {
	f.byID[fragment.ID], fragment.changed = fragment, f.serial
	if old := previous.byID[fragment.ID]; old != nil && old.HTML == fragment.HTML {
		fragment.changed = old.changed
	}
}

func (r *Renderer) renderRow(model *row) (Fragment, error) {
	if old := r.latest.byID[model.Key]; old != nil && reflect.DeepEqual(old.row, model) {
		return *old, nil
	}
	html, err := r.render("row", model)
	return Fragment{ID: model.Key, HTML: html, row: model}, err
}

func (r *Renderer) render(name string, model any) (template.HTML, error) {
	var out strings.Builder
	err := r.templates.ExecuteTemplate(&out, name, model)
	return template.HTML(out.String()), err // it is html/template's own output, and so is escaped
}

// Update is what a page needs to get from one Frame to another.
type Update struct {
	// Frame is the ID of the frame that it leads to.
	Frame      string    `json:"frame"`
	Title      string    `json:"title"`
	Phase      api.Phase `json:"phase"`
	Revision   string    `json:"revision"`
	CanInstall bool      `json:"canInstall"`
	// Cancellable is the attempt that can be cancelled, if there is one.
	Cancellable string          `json:"cancellable,omitempty"`
	Fragments   []template.HTML `json:"fragments,omitempty"`
	// Order has the IDs of all rows, if they have changed.
	Order []string `json:"order,omitzero"`
}

// ID names the frame.
func (f *Frame) ID() string { return f.run + "-" + strconv.Itoa(f.serial) }

// Since returns the update for a page that shows the frame with this ID. For an unknown one it holds everything.
func (f *Frame) Since(id string) Update {
	run, number, _ := strings.Cut(id, "-")
	shown, err := strconv.Atoi(number)
	if err != nil || run != f.run || shown > f.serial {
		shown = -1
	}
	u := Update{Frame: f.ID(), Title: f.Title(), Phase: f.View.Phase, Revision: f.View.Revision, CanInstall: f.View.CanInstall}
	if f.View.CanCancel {
		u.Cancellable = f.View.Attempt
	}
	for _, fragments := range [][]Fragment{f.sections, f.Rows} {
		for _, fragment := range fragments {
			if fragment.changed > shown {
				u.Fragments = append(u.Fragments, fragment.HTML)
			}
		}
	}
	if f.reordered > shown {
		u.Order = make([]string, len(f.Rows))
		for i, fragment := range f.Rows {
			u.Order[i] = fragment.ID
		}
	}
	return u
}

// SignIn writes the page for a visitor who has not signed in, which tells nothing but the phase.
func (r *Renderer) SignIn(w io.Writer, phase api.Phase) error {
	return r.templates.ExecuteTemplate(w, "signin", PhaseLook(phase))
}

// Main writes the whole page.
func (r *Renderer) Main(w io.Writer, f *Frame) error {
	return r.templates.ExecuteTemplate(w, "page", f)
}

// Detail writes the element that shows all about a host.
func (r *Renderer) Detail(w io.Writer, h *state.HostDetail) error {
	return r.templates.ExecuteTemplate(w, "detail", h)
}

// History writes the element that lists all events.
func (r *Renderer) History(w io.Writer, v *state.View) error {
	return r.templates.ExecuteTemplate(w, "history", v.AllEvents)
}
