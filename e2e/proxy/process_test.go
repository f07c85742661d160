package proxy

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flyball/flyball/e2e/internal/fleet"
	"github.com/flyball/flyball/e2e/internal/project"
)

func TestTheProgramIsStaticAndItsHelpHoldsNoSecret(t *testing.T) {
	t.Parallel()
	checkout := project.Checkout(t)
	program := checkout.Path("bin/flyball-proxy")
	assert.Contains(t, checkout.Run("go", "version", "-m", program), "CGO_ENABLED=0")
	checkout.Env = append(checkout.Env, "FLYBALL_REDIS=redis://:hunter2@127.0.0.1")
	help := checkout.Run(program, "--help")
	assert.Contains(t, help, "FLYBALL_REDIS")
	assert.NotContains(t, help, "hunter2")

	output, err := checkout.Command(program, "--quota", "many").CombinedOutput()
	exit, ok := errors.AsType[*exec.ExitError](err)
	require.True(t, ok)
	assert.Equal(t, 2, exit.ExitCode())
	assert.Contains(t, string(output), "flyball-proxy: --quota: want")
}

func TestAnAddressInUseNamesItsFlag(t *testing.T) {
	t.Parallel()
	service := startService(t, serveNothing)
	_, err := fleet.Proxy(t.Context(), service, "--metrics-addr", strings.TrimPrefix(service, "http://"))
	assert.ErrorContains(t, err, "--metrics-addr: listen")
}

func dial(t *testing.T, p *fleet.Process, text string) (net.Conn, *bufio.Reader) {
	conn, err := net.Dial("tcp", strings.TrimPrefix(p.URL, "http://"))
	require.NoError(t, err)
	t.Cleanup(func() { conn.Close() })
	require.NoError(t, conn.SetDeadline(time.Now().Add(patience)))
	fmt.Fprint(conn, text)
	return conn, bufio.NewReader(conn)
}

func statusFrom(t *testing.T, answers *bufio.Reader) int {
	response, err := http.ReadResponse(answers, nil)
	require.NoError(t, err)
	return response.StatusCode
}

// busyProxy has a WebSocket open, and a request that the service holds until finish is closed.
func busyProxy(t *testing.T, finish chan struct{}) (p *fleet.Process, request *bufio.Reader, socket *bufio.ReadWriter, hangUp func() error) {
	arrived := make(chan struct{})
	p = startProxy(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/socket" {
			conn, _, _ := http.NewResponseController(w).Hijack()
			defer conn.Close()
			fmt.Fprint(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n")
			_, _ = io.Copy(conn, conn)
			return
		}
		close(arrived)
		select {
		case <-finish:
		case <-r.Context().Done():
		}
	})
	_, request = dial(t, p, "GET / HTTP/1.1\r\nHost: a\r\n\r\n")
	<-arrived
	conn, frames := dial(t, p, "GET /socket HTTP/1.1\r\nHost: a\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n")
	require.Equal(t, http.StatusSwitchingProtocols, statusFrom(t, frames))
	require.NoError(t, p.Signal(syscall.SIGTERM))
	await(t, p, "draining")
	return p, request, bufio.NewReadWriter(frames, bufio.NewWriter(conn)), conn.Close
}

func TestSIGTERMLetsRequestsAndWebSocketsFinish(t *testing.T) {
	t.Parallel()
	finish := make(chan struct{})
	p, request, socket, hangUp := busyProxy(t, finish)
	close(finish)
	assert.Equal(t, http.StatusOK, statusFrom(t, request))

	time.Sleep(time.Second) // It would have ended by now, did it not know of the WebSocket.
	fmt.Fprintln(socket, "ping")
	require.NoError(t, socket.Flush())
	echo, err := socket.ReadString('\n')
	require.NoError(t, err)
	assert.Equal(t, "ping\n", echo)
	require.NoError(t, hangUp())
	require.NoError(t, p.Wait())
	assert.NotContains(t, p.Log(), "cutting off")
}

func TestASecondSignalEndsItAtOnce(t *testing.T) {
	t.Parallel()
	p, _, _, _ := busyProxy(t, nil)
	require.Eventually(t, func() bool { return p.Signal(syscall.SIGTERM) != nil }, patience, 10*time.Millisecond)
	assert.ErrorContains(t, p.Wait(), "terminated")
}

func TestDrainingAndSlowHeadersAreBoundedAndStreamsAreNot(t *testing.T) {
	t.Parallel()
	draining, _, _, _ := busyProxy(t, nil)

	p := startProxy(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		_, _ = w.Write(body)
	})
	h2c := &http.Transport{Protocols: new(http.Protocols)}
	h2c.Protocols.SetUnencryptedHTTP2(true)
	for _, transport := range []*http.Transport{h2c, new(http.Transport)} {
		body, feed := io.Pipe()
		echoed := make(chan string, 1)
		go func() {
			defer close(echoed)
			if response, err := (&http.Client{Transport: transport}).Post(p.URL, "", body); assert.NoError(t, err) {
				text, _ := io.ReadAll(response.Body)
				echoed <- string(text)
			}
		}()
		defer func() {
			fmt.Fprint(feed, "late")
			feed.Close()
			assert.Equal(t, "late", <-echoed)
		}()
	}
	_, slow := dial(t, p, "GET / HTTP/1.1\r\nHost: a\r\n")
	_, err := io.ReadAll(slow)
	require.NoError(t, err, "it hangs up")

	require.NoError(t, draining.Wait())
	assert.Contains(t, draining.Log(), `cutting off what is still open" requests=2`)
}
