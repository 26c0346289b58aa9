package web_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"

	"ralph/internal/need"
)

const patience = 2 * time.Minute

// params are those of a method of the DevTools protocol.
type params map[string]any

// chromium is one tab of a headless browser, driven through the DevTools
// protocol on a pair of pipes. Any error on its console fails the test, and that
// includes whatever the content security policy refuses.
type chromium struct {
	t       *testing.T
	in, out *os.File
	replies *bufio.Reader
	session string
	calls   int
}

func startChromium(t *testing.T) *chromium {
	c := &chromium{t: t}
	home := t.TempDir()
	cmd := exec.Command(need.Program(t, "chromium"), "--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
		"--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-dev-shm-usage", "--hide-scrollbars",
		"--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
		"--remote-debugging-pipe", "--user-data-dir="+home)
	if os.Geteuid() == 0 {
		cmd.Args = append(cmd.Args, "--no-sandbox") // it refuses to start as root with one
	}
	theirIn, in, err := os.Pipe()
	c.check(err)
	defer theirIn.Close()
	out, theirOut, err := os.Pipe()
	c.check(err)
	defer theirOut.Close()
	c.in, c.out, c.replies = in, out, bufio.NewReader(out)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + home}
	cmd.ExtraFiles, cmd.SysProcAttr = []*os.File{theirIn, theirOut}, &syscall.SysProcAttr{Setpgid: true}
	c.check(cmd.Start())
	t.Cleanup(func() {
		// It ends when its pipe does.
		kill := time.AfterFunc(patience, func() { _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) })
		defer kill.Stop()
		_, _, _ = in.Close(), out.Close(), cmd.Wait()
	})

	target := c.call("Target.createTarget", params{"url": "about:blank"})
	c.session = c.call("Target.attachToTarget", params{"targetId": target.TargetID, "flatten": true}).SessionID
	c.call("Log.enable", nil)
	c.call("Runtime.enable", nil)
	c.call("Emulation.setFocusEmulationEnabled", params{"enabled": true})
	c.resize(1200, 800)
	return c
}

func (c *chromium) check(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

// result has the fields that are used of any method's.
type result struct {
	TargetID, SessionID string
	Data                []byte
	Result              struct{ Value json.RawMessage }
}

func (c *chromium) try(method string, p params) (result, error) {
	c.t.Helper()
	c.calls++
	request, err := json.Marshal(struct {
		ID      int    `json:"id"`
		Session string `json:"sessionId,omitempty"`
		Method  string `json:"method"`
		Params  params `json:"params,omitempty"`
	}{c.calls, c.session, method, p})
	c.check(err)
	_, err = c.in.Write(append(request, 0))
	c.check(err)
	c.check(c.out.SetReadDeadline(time.Now().Add(patience)))
	for {
		text, err := c.replies.ReadBytes(0)
		c.check(err)
		var reply struct {
			ID     int
			Method string
			Params struct {
				Entry struct{ Level, Source string }
			}
			Result result
			Error  json.RawMessage
		}
		c.check(json.Unmarshal(text[:len(text)-1], &reply))
		switch entry := reply.Params.Entry; {
		case reply.Method == "Runtime.exceptionThrown", entry.Level == "error" && entry.Source != "network":
			c.t.Errorf("the browser's console says: %s", text)
		case reply.ID == c.calls && reply.Error != nil:
			return result{}, fmt.Errorf("%s: %s", method, reply.Error)
		case reply.ID == c.calls:
			return reply.Result, nil
		}
	}
}

func (c *chromium) call(method string, p params) result {
	c.t.Helper()
	r, err := c.try(method, p)
	c.check(err)
	return r
}

// eval returns an expression's value as JSON, or nothing if it throws or the
// page is going away.
func (c *chromium) eval(expression string) string {
	c.t.Helper()
	r, _ := c.try("Runtime.evaluate", params{"expression": expression, "returnByValue": true})
	return string(r.Result.Value)
}

func (c *chromium) await(expression string) {
	c.t.Helper()
	for deadline := time.Now().Add(patience); c.eval(`document.readyState === "complete" && !!(`+expression+`)`) != "true"; time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			c.t.Fatalf("gave up waiting for %s on a page that says: %s", expression, c.eval("document.body.innerText"))
		}
	}
}

// see waits for an element to show a text.
func (c *chromium) see(selector, text string) {
	c.t.Helper()
	c.await(fmt.Sprintf(`[...document.querySelectorAll(%q)].some((e) => e.checkVisibility() && e.innerText.includes(%q))`, selector, text))
}

func (c *chromium) open(url string) { c.call("Page.navigate", params{"url": url}) }

func (c *chromium) press(key string, code int, text string) {
	c.call("Input.dispatchKeyEvent", params{"type": "keyDown", "key": key, "windowsVirtualKeyCode": code, "text": text})
	c.call("Input.dispatchKeyEvent", params{"type": "keyUp", "key": key, "windowsVirtualKeyCode": code})
}

// tabTo presses Tab until an element with a text has the focus.
func (c *chromium) tabTo(text string) {
	c.t.Helper()
	c.see("a, button, summary", text)
	for range 50 {
		if c.press("Tab", 9, ""); c.eval(focusOn(text)) == "true" {
			return
		}
	}
	c.t.Fatalf("the keyboard cannot reach %q", text)
}

func focusOn(text string) string {
	return fmt.Sprintf(`document.activeElement.matches("a, button, summary") && document.activeElement.innerText.includes(%q)`, text)
}

// choose follows a link or presses a button, with the keyboard alone.
func (c *chromium) choose(text string) {
	c.t.Helper()
	c.tabTo(text)
	c.press("Enter", 13, "\r")
}

func (c *chromium) resize(width, height int) {
	c.call("Emulation.setDeviceMetricsOverride", params{"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false})
}

// photograph checks that the page fits each screen and follows each colour
// scheme, and saves its pictures, which go test -artifacts keeps.
func (c *chromium) photograph(name string) {
	c.t.Helper()
	for screen, width := range map[string]int{"desktop": 1200, "phone": 360} {
		c.resize(width, 600)
		if c.eval("document.documentElement.scrollWidth <= innerWidth") != "true" {
			c.t.Errorf("%s is too wide for a %s", name, screen)
		}
		height, err := strconv.Atoi(c.eval("document.documentElement.scrollHeight"))
		c.check(err)
		c.resize(width, height)
		backgrounds := map[string]bool{}
		for _, scheme := range []string{"dark", "light"} {
			c.call("Emulation.setEmulatedMedia", params{"features": []params{{"name": "prefers-color-scheme", "value": scheme}}})
			backgrounds[c.eval("getComputedStyle(document.body).backgroundColor")] = true
			path := filepath.Join(c.t.ArtifactDir(), name+"-"+screen+"-"+scheme+".png")
			c.check(os.WriteFile(path, c.call("Page.captureScreenshot", nil).Data, 0o644))
		}
		if len(backgrounds) != 2 {
			c.t.Errorf("%s is the same in light and dark", name)
		}
	}
	c.resize(1200, 800)
}
