package browser

import (
	"fmt"

	"github.com/chromedp/chromedp/kb"

	"agentgen/internal/shared/api"
)

// Row is the selector of a host's row in the table.
func Row(hostname string) string { return "#rows tr[data-name=" + quote(hostname) + "]" }

// SignIn types the token or a pairing code into the sign-in box, and waits for the main page.
func (p *Page) SignIn(secret string) {
	p.t.Helper()
	p.Wait(`document.readyState === "complete"`)
	p.Type("#secret", secret+kb.Enter)
	p.WaitLive()
}

// WaitLive waits until the main page gets its updates.
func (p *Page) WaitLive() {
	p.t.Helper()
	p.WaitText("#connection", "Live")
}

// WaitHosts waits until n hosts have reported, and returns their names.
func (p *Page) WaitHosts(n int) []string {
	p.t.Helper()
	const rows = `document.querySelectorAll('#rows tr[id^="host-"]')`
	p.Wait(fmt.Sprintf("%s.length === %d", rows, n))
	return Eval[[]string](p, "[..."+rows+"].map((row) => row.dataset.name)")
}

// WaitPhase waits until the page shows a phase.
func (p *Page) WaitPhase(phase api.Phase) {
	p.t.Helper()
	p.Wait("document.body.dataset.phase === " + quote(string(phase)))
}

// Rename types a new hostname, and waits until the service has it.
func (p *Page) Rename(from, to string) {
	p.t.Helper()
	p.Type(Row(from)+" [data-field=hostname]", to+kb.Enter)
	p.Wait(find(Row(to)))
}

// ChooseDisk picks the disk whose entry holds text, such as "/dev/vdb", and waits until the service has it.
func (p *Page) ChooseDisk(hostname, text string) {
	p.t.Helper()
	p.choose(Row(hostname)+" [data-field=disk_id]", text)
}

// ChooseRole picks "Control plane", "Arbiter" or "Worker", and waits until the service has it.
func (p *Page) ChooseRole(hostname, label string) {
	p.t.Helper()
	p.choose(Row(hostname)+" [data-field=role]", label)
}

// choose sets the value by script, because a select's popup is outside the page.
func (p *Page) choose(selector, text string) {
	p.t.Helper()
	field := find(selector)
	option := fmt.Sprintf("[...%s.options].find((o) => !o.disabled && o.text.includes(%s))", field, quote(text))
	p.Wait(option)
	Eval[bool](p, fmt.Sprintf(`%[1]s.value = %[2]s.value, %[1]s.dispatchEvent(new Event("change", {bubbles: true}))`, field, option))
	p.Wait(fmt.Sprintf("%s.dataset.value === %s.value", field, option))
}

// Review waits until the install may start, opens the review, and returns its text.
func (p *Page) Review() string {
	p.t.Helper()
	p.Click("#start.primary")
	p.Wait(find("#review[open]"))
	return p.Text("#review")
}

// Confirm clicks Install in the open review, and waits until the service has accepted it.
func (p *Page) Confirm() {
	p.t.Helper()
	p.Click("#install")
	p.Wait("!" + find("#review[open]"))
}

// Install is Review and Confirm. It returns the review's text.
func (p *Page) Install() string {
	p.t.Helper()
	review := p.Review()
	p.Confirm()
	return review
}
