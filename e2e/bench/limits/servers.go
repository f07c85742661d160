package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

// limiter is a real rate-limiting server's configuration.
type limiter interface {
	// start runs a fresh one until stop is called. It serves a blank page at / and limits /api/.
	start(ctx context.Context, backend string) (url string, stop func(), err error)
	// ideal is the least time in which it lets this many requests through, in seconds.
	ideal(calls int) float64
}

// express is express-rate-limit, a fixed window.
type express struct {
	Limit    int `json:"limit"`
	WindowMs int `json:"windowMs"`
	// Style is "legacy", "draft-6", "draft-7" or "draft-8".
	Style string `json:"style"`
	// CrossOrigin is "hidden" for headers that are not exposed, or "blocked" for refusals without CORS headers.
	CrossOrigin string `json:"crossOrigin"`
}

func (e express) ideal(calls int) float64 { return float64((calls-1)/e.Limit*e.WindowMs) / 1000 }

func (e express) start(ctx context.Context, _ string) (url string, stop func(), err error) {
	spec, err := json.Marshal(e)
	if err != nil {
		return "", nil, err
	}
	cmd := exec.CommandContext(ctx, "node", "limits/express.js", string(spec))
	cmd.Stderr = os.Stderr
	output, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return "", nil, err
	}
	if _, err := fmt.Fscanln(output, &url); err != nil {
		end(cmd)
		return "", nil, fmt.Errorf("starting express: %w", err)
	}
	return url, func() { end(cmd) }, nil
}

// nginx is limit_req, a leaky bucket that refuses with a bare 503.
type nginx struct{ perSecond, burst int }

func (n nginx) ideal(calls int) float64 { return float64(calls-n.burst) / float64(n.perSecond) }

const nginxConfig = `daemon off; master_process off; pid nginx.pid; error_log stderr crit;
events {}
http {
  access_log off;
  client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp; uwsgi_temp_path tmp; scgi_temp_path tmp;
  limit_req_zone $binary_remote_addr zone=api:1m rate=%dr/s;
  server {
    listen %s;
    location = / { default_type text/html; return 200 '<!doctype html><link rel="icon" href="data:,">'; }
    location /api/ { limit_req zone=api %s; proxy_pass %s; }
  }
}`

func (n nginx) start(ctx context.Context, backend string) (url string, stop func(), err error) {
	program, err := exec.LookPath("nginx")
	if err != nil {
		if program, err = exec.LookPath("/usr/sbin/nginx"); err != nil {
			return "", nil, errors.New("no nginx on PATH: install it (on Debian, `sudo apt-get install nginx-light`)")
		}
	}
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", nil, err
	}
	addr := free.Addr().String()
	free.Close()
	dir, err := os.MkdirTemp("", "flyball-nginx")
	if err != nil {
		return "", nil, err
	}
	burst := ""
	if n.burst > 0 {
		burst = fmt.Sprintf("burst=%d nodelay", n.burst)
	}
	cmd := exec.CommandContext(ctx, program, "-p", dir, "-c", "nginx.conf", "-e", "stderr")
	cmd.Stderr = os.Stderr
	stop = func() {
		end(cmd)
		os.RemoveAll(dir)
	}
	err = os.WriteFile(filepath.Join(dir, "nginx.conf"), fmt.Appendf(nil, nginxConfig, n.perSecond, addr, burst, backend), 0o600)
	if err == nil {
		err = cmd.Start()
	}
	if err == nil {
		err = awaitListening(addr)
	}
	if err != nil {
		stop()
		return "", nil, fmt.Errorf("starting nginx: %w", err)
	}
	return "http://" + addr, stop, nil
}

func awaitListening(addr string) (err error) {
	for range 200 {
		var conn net.Conn
		if conn, err = net.Dial("tcp", addr); err == nil {
			return conn.Close()
		}
		time.Sleep(50 * time.Millisecond)
	}
	return err
}

func end(cmd *exec.Cmd) {
	if cmd.Process != nil {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	}
}
