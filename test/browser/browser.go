// Package browser drives the web UI in a real Chromium. Each step waits for the page, and ends the test if it fails.
package browser

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	cdpbrowser "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"agentgen/test/testenv"
)

// Page is a tab of a browser.
type Page struct {
	// Timeout bounds each step.
	Timeout time.Duration

	t   testing.TB
	ctx context.Context
	*console
}

// console gathers the faults of all tabs.
type console struct {
	mu     sync.Mutex
	faults []string
}

// Open starts Chromium and visits address, which may be a sign-in link. The browser can reach no other host, and takes
// a name under .test for 127.0.0.1. A script error or a breach of the content security policy fails the test.
func Open(t testing.TB, address string) *Page {
	t.Helper()
	target, err := url.Parse(address)
	if err != nil {
		t.Fatal(err)
	}
	options := append(slices.Clone(chromedp.DefaultExecAllocatorOptions[:]),
		chromedp.ExecPath(testenv.Program(t, "chromium")), chromedp.DisableGPU, chromedp.IgnoreCertErrors, chromedp.WindowSize(1280, 900),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("hide-scrollbars", true), chromedp.WSURLReadTimeout(2*time.Minute),
		chromedp.Flag("host-resolver-rules", resolverRules(target.Hostname())))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	allocator, stopAllocator := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, stop := chromedp.NewContext(allocator)
	p := &Page{Timeout: 2 * time.Minute, t: t, ctx: ctx, console: &console{}}
	t.Cleanup(func() {
		stop()
		stopAllocator()
		p.mu.Lock()
		defer p.mu.Unlock()
		for _, fault := range p.faults {
			t.Errorf("the browser's console: %s", fault)
		}
	})
	if err := chromedp.Do(ctx); err != nil {
		t.Fatalf("starting Chromium: %v", err)
	}
	p.watchConsole()
	p.Visit(address)
	return p
}

// NewTab visits address in another tab of the same browser.
func (p *Page) NewTab(address string) *Page {
	p.t.Helper()
	ctx, stop := chromedp.NewContext(p.ctx)
	p.t.Cleanup(stop)
	if err := chromedp.Do(ctx); err != nil {
		p.t.Fatalf("opening a tab: %v", err)
	}
	tab := &Page{Timeout: p.Timeout, t: p.t, ctx: ctx, console: p.console}
	tab.watchConsole()
	tab.Visit(address)
	return tab
}

// DownloadTo has the browser save files in dir.
func (p *Page) DownloadTo(dir string) {
	p.t.Helper()
	if _, err := chromedp.Call(p.ctx, cdpbrowser.SetDownloadBehavior, cdpbrowser.SetDownloadBehaviorParams{Behavior: "allow", DownloadPath: dir}); err != nil {
		p.t.Fatal(err)
	}
}

func resolverRules(host string) string {
	if strings.HasSuffix(host, ".test") {
		host = "127.0.0.1"
	}
	return "MAP *.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE " + host
}

func (p *Page) watchConsole() {
	messages := chromedp.Console(p.ctx)
	go func() {
		for m, err := range messages {
			if err == nil && (m.IsException() || strings.Contains(m.Text, "Content Security Policy")) {
				p.mu.Lock()
				p.faults = append(p.faults, m.String())
				p.mu.Unlock()
			}
		}
	}()
}

func run[T any](p *Page, action chromedp.Action[T]) (T, error) {
	ctx, cancel := context.WithTimeout(p.ctx, p.Timeout)
	defer cancel()
	return chromedp.Run(ctx, action)
}

func must[T any](p *Page, what string, action chromedp.Action[T]) T {
	p.t.Helper()
	result, err := run(p, action)
	if err != nil {
		p.t.Fatalf("%s: %v", what, err)
	}
	return result
}

// Eval returns the value of a JavaScript expression, or of the promise that it gives.
func Eval[T any](p *Page, expression string) T {
	p.t.Helper()
	return must(p, fmt.Sprintf("evaluating %.200s", expression), chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
}

// quote makes a JavaScript string.
func quote(text string) string {
	quoted, _ := json.Marshal(text) // a string always encodes
	return string(quoted)
}

func find(selector string) string { return "document.querySelector(" + quote(selector) + ")" }

// Visit loads an address.
func (p *Page) Visit(address string) {
	p.t.Helper()
	must(p, "loading the page", chromedp.Navigate(address))
}

// Wait waits until a JavaScript expression is truthy, through reloads too.
func (p *Page) Wait(expression string) {
	p.t.Helper()
	for deadline := time.Now().Add(p.Timeout); ; time.Sleep(50 * time.Millisecond) {
		ok, err := run(p, chromedp.Evaluate[bool]("Boolean("+expression+")"))
		if err == nil && ok {
			return
		}
		if time.Now().After(deadline) || p.ctx.Err() != nil {
			p.t.Fatalf("waiting for %s (last error: %v); the page says:\n%.6000s", expression, err, p.Text("body"))
		}
	}
}

// Text returns the visible text of the first element that matches, or nothing.
func (p *Page) Text(selector string) string {
	p.t.Helper()
	return Eval[string](p, find(selector)+`?.innerText ?? ""`)
}

// WaitText waits until the first element that matches shows text.
func (p *Page) WaitText(selector, text string) {
	p.t.Helper()
	p.Wait(find(selector) + "?.innerText.includes(" + quote(text) + ")")
}

// Click clicks an element with the mouse, once it is visible and enabled.
func (p *Page) Click(selector string) {
	p.t.Helper()
	p.Wait(find(selector) + "?.checkVisibility() && !" + find(selector) + ".disabled")
	// A live update can move the element between taking aim and clicking, so the browser says whether the click landed.
	for range 20 {
		at := Eval[[]float64](p, `((element) => {
			element.scrollIntoView({block: "center"});
			window.clickMissed = false;
			addEventListener("click", (event) => {
				window.clickMissed = !element.contains(event.target);
				if (window.clickMissed) event.stopPropagation();
			}, {capture: true, once: true});
			const box = element.getBoundingClientRect();
			return [box.x + box.width / 2, box.y + box.height / 2];
		})(`+find(selector)+`)`)
		must(p, "clicking "+selector, chromedp.MouseClickXY(at[0], at[1]))
		if missed, _ := run(p, chromedp.Evaluate[bool]("window.clickMissed === true")); !missed { // an error means that the click led away
			return
		}
	}
	p.t.Fatalf("%s is covered by something else", selector)
}

// Type focuses a field, selects its text and types keys over it.
func (p *Page) Type(selector, keys string) {
	p.t.Helper()
	p.Wait(find(selector))
	Eval[bool](p, fmt.Sprintf("%[1]s.focus(), %[1]s.select(), true", find(selector)))
	p.Press(keys)
}

// Press sends keys to whatever has the focus. chromedp's package kb names the special ones.
func (p *Page) Press(keys string) {
	p.t.Helper()
	must(p, "pressing keys", chromedp.KeyEvent(keys))
}

// Emulate sets the size of the window and the colour scheme.
func (p *Page) Emulate(width, height int64, dark bool) {
	p.t.Helper()
	scheme := &emulation.MediaFeature{Name: "prefers-color-scheme", Value: "light"}
	if dark {
		scheme.Value = "dark"
	}
	must(p, "resizing", chromedp.EmulateViewport(width, height))
	if _, err := chromedp.Call(p.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{scheme}}); err != nil {
		p.t.Fatal(err)
	}
}

// Screenshot saves a PNG of the whole page, or of the window while a dialog is open.
func (p *Page) Screenshot(path string) {
	p.t.Helper()
	action := chromedp.FullScreenshot(100)
	if Eval[bool](p, find("dialog[open]")+" !== null") {
		action = chromedp.CaptureScreenshot()
	}
	if err := os.WriteFile(path, must(p, "taking a screenshot", action), 0o644); err != nil {
		p.t.Fatal(err)
	}
}
