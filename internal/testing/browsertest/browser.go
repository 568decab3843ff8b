// Package browsertest opens local files in a real, headless Chromium. It speaks the
// DevTools protocol over a pair of pipes, so no port is opened, and the browser can
// resolve no name or address.
package browsertest

import (
	"bufio"
	"encoding/json"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hpt-agent/hpt-agent/internal/testing/testhost"
)

// patience is how long one answer may take on a machine under load.
const patience = 2 * time.Minute

// A Tab is the one tab of a browser that ends with the test.
type Tab struct {
	t        testing.TB
	commands *os.File
	answers  *os.File
	reader   *bufio.Reader
	session  string
	lastID   int
	loads    int
	// Complaints are the exceptions and console messages so far. A breach of the
	// page's content security policy is among them.
	Complaints []string
	// Requests are the addresses that pages have asked for, apart from data: ones.
	Requests []string
}

// params are the arguments of a command, as the protocol has them.
type params map[string]any

type message struct {
	ID     int             `json:"id"`
	Method string          `json:"method"`
	Params json.RawMessage `json:"params"`
	Result json.RawMessage `json:"result"`
	Error  json.RawMessage `json:"error"`
}

// Start skips the test if Chromium is not installed.
func Start(t testing.TB) *Tab {
	t.Helper()
	testhost.Need(t, "chromium")
	tab, home := &Tab{t: t}, t.TempDir()
	theirCommands, commands, err := os.Pipe()
	tab.must(err)
	answers, theirAnswers, err := os.Pipe()
	tab.must(err)
	// Chromium's sandbox does not start for root, as which CI runs. It opens only the test's own files.
	browser := exec.Command("chromium", "--headless", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage", "--remote-debugging-pipe",
		"--host-resolver-rules=MAP * ~NOTFOUND", "--no-proxy-server", "--disable-background-networking", "--disable-component-update",
		"--no-first-run", "--hide-scrollbars", "--user-data-dir="+home, "about:blank")
	browser.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + home}
	browser.ExtraFiles, browser.SysProcAttr = []*os.File{theirCommands, theirAnswers}, &syscall.SysProcAttr{Setpgid: true}
	tab.must(browser.Start())
	_, _ = theirCommands.Close(), theirAnswers.Close()
	t.Cleanup(func() {
		// The browser ends, and tidies up, once its pipe is closed.
		_, _ = commands.Close(), answers.Close()
		kill := func() { _ = syscall.Kill(-browser.Process.Pid, syscall.SIGKILL) }
		defer time.AfterFunc(10*time.Second, kill).Stop()
		_ = browser.Wait()
		kill()
	})
	tab.commands, tab.answers, tab.reader = commands, answers, bufio.NewReader(answers)

	var opened struct{ TargetID, SessionID string }
	tab.must(json.Unmarshal(tab.call("Target.createTarget", params{"url": "about:blank"}), &opened))
	tab.must(json.Unmarshal(tab.call("Target.attachToTarget", params{"targetId": opened.TargetID, "flatten": true}), &opened))
	tab.session = opened.SessionID
	for _, domain := range []string{"Page", "Runtime", "Log", "Network"} {
		tab.call(domain+".enable", params{})
	}
	tab.call("Emulation.setFocusEmulationEnabled", params{"enabled": true})
	tab.Resize(1280, 900)
	return tab
}

// Open loads a file afresh, and returns once it has been drawn.
func (tab *Tab) Open(path string) {
	tab.t.Helper()
	address := (&url.URL{Scheme: "file", Path: path}).String()
	tab.awaitLoad("Page.navigate", params{"url": address})
	// The load that was seen may have been that of the empty tab.
	for tab.Eval(`location.protocol == "file:" && document.readyState`) != "complete" {
		time.Sleep(10 * time.Millisecond)
	}
}

// Reload returns once the page has been drawn again.
func (tab *Tab) Reload() { tab.awaitLoad("Page.reload", params{}) }

// Provoke evaluates an expression, and returns once the page has loaded itself again.
func (tab *Tab) Provoke(expression string) {
	tab.awaitLoad("Runtime.evaluate", params{"expression": expression})
}

func (tab *Tab) awaitLoad(method string, with params) {
	tab.t.Helper()
	before := tab.loads
	for tab.call(method, with); tab.loads == before; {
		tab.receive()
	}
	tab.Eval("new Promise(drawn => requestAnimationFrame(() => setTimeout(drawn)))")
}

// Eval awaits an expression. It returns a string as it is, and any other value as JSON.
func (tab *Tab) Eval(expression string) string {
	tab.t.Helper()
	var answer struct {
		Result           struct{ Value json.RawMessage }
		ExceptionDetails json.RawMessage
	}
	tab.must(json.Unmarshal(tab.call("Runtime.evaluate", params{"expression": expression, "returnByValue": true, "awaitPromise": true}), &answer))
	if answer.ExceptionDetails != nil {
		tab.t.Fatalf("%s: %s", expression, answer.ExceptionDetails)
	}
	text := string(answer.Result.Value)
	_ = json.Unmarshal(answer.Result.Value, &text) // it fails for what is no string
	return text
}

// Press presses and releases keys, each a character or a name such as "Tab".
func (tab *Tab) Press(keys ...string) {
	tab.t.Helper()
	for _, key := range keys {
		code, named := map[string]int{"Tab": 9, "Enter": 13, "Escape": 27}[key]
		text := key
		if named {
			text = map[string]string{"Enter": "\r"}[key]
		}
		tab.call("Input.dispatchKeyEvent", params{"type": "keyDown", "key": key, "text": text, "windowsVirtualKeyCode": code})
		tab.call("Input.dispatchKeyEvent", params{"type": "keyUp", "key": key, "windowsVirtualKeyCode": code})
	}
}

// Type presses the key of each character.
func (tab *Tab) Type(text string) { tab.Press(strings.Split(text, "")...) }

// Resize sets the size of the window, in CSS pixels.
func (tab *Tab) Resize(width, height int) {
	tab.call("Emulation.setDeviceMetricsOverride", params{"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false})
}

// Prefer sets the reader's colour scheme: "light" or "dark".
func (tab *Tab) Prefer(scheme string) {
	tab.call("Emulation.setEmulatedMedia", params{"features": []params{{"name": "prefers-color-scheme", "value": scheme}}})
}

// Screenshot returns the window as a PNG.
func (tab *Tab) Screenshot() []byte {
	var shot struct{ Data []byte }
	tab.must(json.Unmarshal(tab.call("Page.captureScreenshot", params{}), &shot))
	return shot.Data
}

func (tab *Tab) call(method string, with params) json.RawMessage {
	tab.t.Helper()
	tab.lastID++
	command, err := json.Marshal(struct {
		ID      int    `json:"id"`
		Session string `json:"sessionId,omitempty"`
		Method  string `json:"method"`
		Params  params `json:"params"`
	}{tab.lastID, tab.session, method, with})
	tab.must(err)
	_, err = tab.commands.Write(append(command, 0))
	tab.must(err)
	for {
		if answer := tab.receive(); answer.Error != nil {
			tab.t.Fatalf("%s: %s", method, answer.Error)
		} else if answer.ID == tab.lastID {
			return answer.Result
		}
	}
}

// receive returns the next message, and takes note of it if it is an event.
func (tab *Tab) receive() (m message) {
	tab.t.Helper()
	tab.must(tab.answers.SetReadDeadline(time.Now().Add(patience)))
	data, err := tab.reader.ReadBytes(0)
	tab.must(err)
	tab.must(json.Unmarshal(data[:len(data)-1], &m))
	switch m.Method {
	case "Page.loadEventFired":
		tab.loads++
	case "Page.javascriptDialogOpening":
		tab.t.Fatalf("the page has opened a dialog: %s", m.Params)
	case "Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded":
		tab.Complaints = append(tab.Complaints, string(m.Params))
	case "Network.requestWillBeSent":
		var sent struct{ Request struct{ URL string } }
		if tab.must(json.Unmarshal(m.Params, &sent)); !strings.HasPrefix(sent.Request.URL, "data:") {
			tab.Requests = append(tab.Requests, sent.Request.URL)
		}
	}
	return m
}

func (tab *Tab) must(err error) {
	if tab.t.Helper(); err != nil {
		tab.t.Fatalf("the browser: %v", err)
	}
}
