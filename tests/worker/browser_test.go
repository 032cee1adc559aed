package worker

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/rig"
	"github.com/interlock-ops/interlock/tests/testbed"
)

func TestAHaltIsClearedInTheBrowser(t *testing.T) {
	r := rig.NewIdle(t)
	id := r.Managed(sandbox.Instance{})
	r.ProtectInstance(id)
	r.Terms.Waived = []string{id}
	spec := r.Canonical(r.Drain(id, "terminate"))
	b := newBrowser(r, r.UseDev(r.Cloud.Env()...).UI())

	b.open("start-workflow")
	b.fill("#workflowId", r.ID)
	b.fill("#taskQueue", "interlock")
	b.fill("#workflowType", "Drain")
	b.fill(editor, string(spec))
	b.click("Start Workflow")
	r.AwaitDrain(id, core.Halted, core.InstanceProtected)

	page := b.metadata(r.ID, "send override with")
	payload := rig.Captured(`send override with (\{.*\})`, page)
	require.Len(t, payload, 1, page)
	b.update("override", payload[0])
	b.await("put your name in place of NAME")
	r.RequireNoneTerminated()

	b.metadata(r.ID, "send override with")
	b.update("override", fillIn.Replace(payload[0]))
	assert.Equal(t, core.Drained, r.AwaitDrain(id, core.Succeeded, core.Drained).Reason)
	r.AwaitEntry("terminated", "--destroyed")
	assert.Regexp(t, `(?s)Latest destructions.*terminated `+id+`.*Latest entries.*it is safe.*on call`, b.metadata(core.AuditID("interlock"), "Latest destructions"))
}

// editor is the Web UI's field for a payload.
const editor = `.cm-content[contenteditable="true"]`

// browser is Chromium on the workflows of a Temporal's Web UI.
type browser struct {
	r   *rig.Rig
	ctx context.Context
	url string
}

func newBrowser(r *rig.Rig, ui string) browser {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(testbed.Program(r, "chromium")), chromedp.WindowSize(1600, 1200),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true), chromedp.WSURLReadTimeout(rig.Timeout),
		// The page may reach nothing but the test's own server.
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	ctx, stop := chromedp.NewExecAllocator(r.Context(), options...)
	r.Cleanup(stop)
	ctx, closeTab := chromedp.NewContext(ctx)
	r.Cleanup(closeTab)
	ctx, cancel := context.WithTimeout(ctx, rig.Timeout)
	r.Cleanup(cancel)
	return browser{r, ctx, ui + "/namespaces/default/workflows/"}
}

func (b browser) run(action chromedp.Action[chromedp.Void]) {
	b.r.Helper()
	require.NoError(b.r, chromedp.Do(b.ctx, action))
}

func (b browser) open(path string) {
	b.r.Helper()
	b.run(chromedp.Navigate(b.url + path))
}

// fill pastes a text, since the editor would close each bracket that is typed.
func (b browser) fill(selector, text string) {
	b.r.Helper()
	b.run(chromedp.WaitVisible(chromedp.CSS(selector)))
	b.run(chromedp.Focus(chromedp.CSS(selector)))
	_, err := chromedp.Call(b.ctx, input.InsertText, input.InsertTextParams{Text: text})
	require.NoError(b.r, err)
	b.run(chromedp.Blur(chromedp.CSS(selector)))
}

// click does not aim the mouse, since a button moves while the page loads.
func (b browser) click(label string) {
	b.r.Helper()
	const script = `{
		const labelOf = e => e.querySelector("input")?.value ?? e.innerText.trim();
		const usable = [...document.querySelectorAll("button, a, [role=menuitem], [role=option]")].filter(e => e.checkVisibility() && !e.disabled);
		const target = usable.findLast(e => labelOf(e) == %q);
		target?.click();
		target != undefined
	}`
	b.r.Eventually("the button "+label, func() bool {
		clicked, err := chromedp.Run(b.ctx, chromedp.Evaluate[bool](fmt.Sprintf(script, label)))
		require.NoError(b.r, err, label)
		return clicked
	})
}

// await waits for some text, and returns all that the page and its frames show.
func (b browser) await(part string) (text string) {
	b.r.Helper()
	const all = `[document, ...[...document.querySelectorAll("iframe")].map(frame => frame.contentDocument)].map(page => page?.body?.innerText).join("\n")`
	b.r.Eventually(part+" on the page", func() bool {
		shown, err := chromedp.Run(b.ctx, chromedp.Evaluate[string](all))
		require.NoError(b.r, err, text)
		text = shown
		return strings.Contains(text, part)
	})
	return text
}

// metadata opens a workflow's User Metadata tab, and waits for some text there.
func (b browser) metadata(id, part string) string {
	b.r.Helper()
	b.open(url.PathEscape(id))
	b.click("User Metadata")
	return b.await(part)
}

func (b browser) update(name, payload string) {
	b.r.Helper()
	b.click("More Actions")
	b.click("Send an Update")
	b.click("Select an Update")
	b.click(name)
	b.fill("dialog[open] "+editor, payload)
	b.click("Submit")
}
