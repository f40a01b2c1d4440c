package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"weir/ingest/servertest"
)

// browser is real Chromium on a site's page. It works the page as a person does, with the mouse and
// the keys, and fails the test on any exception or breach of the content security policy.
type browser struct {
	t   *testing.T
	ctx context.Context
}

// openPage starts Chromium and leaves it at the login box.
func openPage(t *testing.T, s *site) *browser {
	t.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(servertest.Need(t, "chromium")),
		chromedp.WindowSize(1280, 800), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox) // Chromium will not start as root otherwise.
	}
	ctx, stopClock := context.WithTimeout(context.Background(), 5*time.Minute)
	ctx, stopChromium := chromedp.NewExecAllocator(ctx, options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	var listening sync.WaitGroup
	t.Cleanup(func() {
		closeTab()
		stopChromium()
		stopClock()
		listening.Wait()
	})

	b := &browser{t: t, ctx: ctx}
	console := chromedp.Console(ctx)
	listening.Go(func() {
		for message, err := range console {
			// The browser also logs each refused request, which tests cause on purpose.
			if err == nil && message.Source != "network" && (message.Type == chromedp.ConsoleException || message.Type == chromedp.ConsoleError) {
				t.Errorf("in the browser: %s (%s:%d)", message.Text, message.URL, message.Line+1)
			}
		}
	})
	b.do(chromedp.Navigate("http://" + s.Web))
	return b
}

func (b *browser) do(actions ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	servertest.Must(b.t, chromedp.Do(b.ctx, actions...))
}

// await polls a JavaScript function of args until it returns something.
func await[T any](b *browser, what, function string, args ...string) T {
	b.t.Helper()
	encoded, err := json.Marshal(append([]string{}, args...))
	servertest.Must(b.t, err)
	result, err := chromedp.Run(b.ctx, chromedp.Poll[T](fmt.Sprintf("(%s)(...%s)", function, encoded),
		chromedp.WithPollingInterval(50*time.Millisecond), chromedp.WithPollingTimeout(45*time.Second)))
	if err != nil {
		shown, _ := chromedp.Run(b.ctx, chromedp.Evaluate[string]("document.body.innerText"))
		b.t.Fatalf("waiting for %s: %v\nThe page shows:\n%s", what, err, shown)
	}
	return result
}

// find is JavaScript for the first visible element that matches selector and holds text.
const find = `[...document.querySelectorAll(selector)].find((e) => e.checkVisibility() && (e.value || e.textContent).includes(text))`

func (b *browser) sees(selector, text string) {
	b.t.Helper()
	await[bool](b, selector+" with "+text, `(selector, text) => !!`+find, selector, text)
}

func (b *browser) seesNo(selector, text string) {
	b.t.Helper()
	await[bool](b, "no "+selector+" with "+text, `(selector, text) => !`+find, selector, text)
}

// locate brings an element into view, and returns its middle once it has been drawn there and nothing covers it.
func (b *browser) locate(selector, text string) (x, y float64) {
	b.t.Helper()
	middle := await[[2]float64](b, selector+" with "+text, `(selector, text) => {
		const element = `+find+`;
		if (!element) return null;
		const middle = (box = element.getBoundingClientRect()) => [box.x + box.width / 2, box.y + box.height / 2];
		if (element.drawnAt === String(middle()) && element.contains(document.elementFromPoint(...middle()))) return middle();
		element.scrollIntoView({block: 'center'});
		requestAnimationFrame(() => requestAnimationFrame(() => { element.drawnAt = String(middle()); }));
		return null;
	}`, selector, text)
	return middle[0], middle[1]
}

func (b *browser) click(selector, text string) {
	b.t.Helper()
	b.do(chromedp.MouseClickXY(b.locate(selector, text)))
}

func (b *browser) drag(selector string, down float64) {
	b.t.Helper()
	x, y := b.locate(selector, "")
	b.do(chromedp.MouseEvent(input.DispatchMouseEventTypeMousePressed, x, y, chromedp.ButtonLeft, chromedp.ClickCount(1)),
		chromedp.MouseEvent(input.DispatchMouseEventTypeMouseMoved, x, y+down, chromedp.ButtonLeft),
		chromedp.MouseEvent(input.DispatchMouseEventTypeMouseReleased, x, y+down, chromedp.ButtonLeft, chromedp.ClickCount(1)))
}

// touch puts a finger on an element, moves it down and lifts it.
func (b *browser) touch(selector string, down float64) {
	b.t.Helper()
	x, y := b.locate(selector, "")
	events := []input.DispatchTouchEventParams{
		{Type: input.DispatchTouchEventTypeTouchStart, TouchPoints: []*input.TouchPoint{{X: x, Y: y}}},
		{Type: input.DispatchTouchEventTypeTouchMove, TouchPoints: []*input.TouchPoint{{X: x, Y: y + down}}},
		{Type: input.DispatchTouchEventTypeTouchEnd, TouchPoints: []*input.TouchPoint{}},
	}
	for _, event := range events {
		_, err := chromedp.Call(b.ctx, input.DispatchTouchEvent, event)
		servertest.Must(b.t, err)
	}
}

func (b *browser) scrolled() float64 {
	b.t.Helper()
	return await[[1]float64](b, "the scroll", `() => [scrollY]`)[0]
}

// fill replaces what a field holds.
func (b *browser) fill(name, text string) {
	b.t.Helper()
	b.click(fmt.Sprintf("[name=%q]", name), "")
	b.do(chromedp.Evaluate[chromedp.Void]("document.activeElement.select()"), chromedp.KeyEvent(text))
}

func (b *browser) visit(view string) {
	b.t.Helper()
	await[bool](b, view, `(view) => { location.hash = view; return true; }`, "#/"+view)
}

func (b *browser) logIn() *browser {
	b.t.Helper()
	b.fill("password", testPassword+kb.Enter)
	b.seesNo("#login", "")
	return b
}
