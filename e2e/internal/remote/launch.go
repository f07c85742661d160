package remote

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"
)

// start runs a program in a process group of its own, in a new home directory with these files. It returns what ends both.
func start(env []string, files map[string]string, name string, arguments ...string) (stop func(), err error) {
	home, err := os.MkdirTemp("", "flyball-browser")
	if err != nil {
		return nil, err
	}
	for file, text := range files {
		if err := os.WriteFile(filepath.Join(home, file), []byte(text), 0o600); err != nil {
			return nil, err
		}
	}
	program := exec.Command(name, arguments...)
	program.Dir, program.Env = home, append(append(os.Environ(), "HOME="+home, "TMPDIR="+home), env...)
	program.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := program.Start(); err != nil {
		return nil, errors.Join(err, os.RemoveAll(home))
	}
	return func() {
		_ = syscall.Kill(-program.Process.Pid, syscall.SIGTERM)
		_ = program.Wait()
		_ = os.RemoveAll(home)
	}, nil
}

// firefox is driven through Marionette, whose session is what makes it accept the certificates of test servers.
func firefox(url string, env []string) (func(), error) {
	path, err := exec.LookPath(cmp.Or(os.Getenv("FIREFOX"), "firefox-esr"))
	if err != nil {
		return nil, fmt.Errorf("install Firefox (on Debian, `sudo apt-get install firefox-esr`), or set $FIREFOX to its path: %w", err)
	}
	port, err := freePort()
	if err != nil {
		return nil, err
	}
	stop, err := start(env, map[string]string{"user.js": `user_pref("marionette.port", ` + port + `);`},
		path, "--headless", "--no-remote", "--marionette", "--profile", ".")
	if err != nil {
		return nil, err
	}
	connection, err := once(func() (net.Conn, error) { return net.Dial("tcp", "127.0.0.1:"+port) })
	if err != nil {
		stop()
		return nil, err
	}
	// Each message is its length, a colon and JSON. The first is a greeting.
	messages := bufio.NewReader(connection)
	for _, next := range []string{`[0,1,"WebDriver:NewSession",{"acceptInsecureCerts":true}]`, `[0,2,"WebDriver:Navigate",{"url":"` + url + `"}]`} {
		var length int
		if _, err = fmt.Fscanf(messages, "%d:", &length); err == nil {
			_, _ = messages.Discard(length)
			_, err = fmt.Fprintf(connection, "%d:%s", len(next), next)
		}
		if err != nil {
			stop()
			return nil, err
		}
	}
	return func() { stop(); _ = connection.Close() }, nil
}

// once tries until a program that has just been started is listening.
func once[T any](try func() (T, error)) (T, error) {
	for deadline := time.Now().Add(patience); ; time.Sleep(100 * time.Millisecond) {
		if value, err := try(); !errors.Is(err, syscall.ECONNREFUSED) || time.Now().After(deadline) {
			return value, err
		}
	}
}

func webKit(url string, env []string) (func(), error) {
	found, _ := filepath.Glob("/usr/lib/*/webkit2gtk-*/MiniBrowser")
	if len(found) == 0 {
		return nil, errors.New("no MiniBrowser: on Debian, `sudo apt-get install webkit2gtk-driver xvfb xauth dbus-x11`")
	}
	port, err := freePort()
	if err != nil {
		return nil, err
	}
	stop, err := start(env, nil, "xvfb-run", "-a", "WebKitWebDriver", "--port="+port, "--host=127.0.0.1")
	if err != nil {
		return nil, err
	}
	sessions := "http://127.0.0.1:" + port + "/session"
	capabilities := map[string]any{"capabilities": map[string]any{"alwaysMatch": map[string]any{
		"acceptInsecureCerts":      true,
		"webkitgtk:browserOptions": map[string]any{"binary": found[0], "args": []string{"--automation", "--javascript-can-open-windows-automatically=true"}},
	}}}
	session, err := once(func() (string, error) { return post(sessions, capabilities) })
	if err == nil {
		_, err = post(sessions+"/"+session+"/url", map[string]string{"url": url})
	}
	if err != nil {
		stop()
		return nil, err
	}
	return stop, nil
}

// post sends a WebDriver command, and returns the session that its answer names, if any.
func post(url string, parameters any) (string, error) {
	body, err := json.Marshal(parameters)
	if err != nil {
		return "", err
	}
	response, err := http.Post(url, "application/json", bytes.NewReader(body))
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	var answer struct {
		Value struct{ SessionID, Message string }
	}
	if err := json.NewDecoder(response.Body).Decode(&answer); err != nil || response.StatusCode != http.StatusOK {
		return "", errors.Join(fmt.Errorf("WebDriver answered %s: %s", response.Status, answer.Value.Message), err)
	}
	return answer.Value.SessionID, nil
}

func freePort() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	defer listener.Close()
	_, port, err := net.SplitHostPort(listener.Addr().String())
	return port, err
}
