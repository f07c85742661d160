package main

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"

	"github.com/flyball/flyball/e2e/internal/fleet"
)

const (
	bareCommand = "serve-bare"
	// listening is what the servers of this directory print.
	listening = `listening on (\S+)\n`
)

func startBare(ctx context.Context, upstream string, pooled bool) (*fleet.Process, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	return fleet.Start(ctx, listening, self, bareCommand, upstream, strconv.FormatBool(pooled))
}

// serveBare is ReverseProxy with enough idle connections and, if pooled, a pool of buffers.
func serveBare(upstream string, pooled bool) error {
	target, err := url.Parse(upstream)
	if err != nil {
		return err
	}
	proxy := &httputil.ReverseProxy{
		Rewrite:   func(r *httputil.ProxyRequest) { r.SetURL(target); r.SetXForwarded() },
		Transport: &http.Transport{MaxIdleConnsPerHost: 1000, DisableCompression: true},
	}
	if pooled {
		proxy.BufferPool = &buffers{sync.Pool{New: func() any { return new([32 << 10]byte) }}}
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	fmt.Println("listening on", listener.Addr())
	return http.Serve(listener, proxy)
}

type buffers struct{ pool sync.Pool }

func (b *buffers) Get() []byte      { return b.pool.Get().(*[32 << 10]byte)[:] }
func (b *buffers) Put(spare []byte) { b.pool.Put((*[32 << 10]byte)(spare)) }

const (
	nginxConfig = `daemon off; master_process off; pid nginx.pid; error_log stderr notice;
events {}
http {
  access_log off; keepalive_requests 1000000;
  client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp; uwsgi_temp_path tmp; scgi_temp_path tmp;
  %s
  server { listen %s; %s }
}`
	nginxUpstream = `upstream service { server %s; keepalive 100; keepalive_requests 1000000; }`
	nginxProxy    = `location / { proxy_pass http://service; proxy_http_version 1.1; proxy_set_header Connection "";
		proxy_set_header X-Forwarded-For $proxy_add_x_forwarded_for; proxy_buffering off; proxy_buffer_size 32k; proxy_buffers 4 32k; }`
)

// startNginx runs one process, with these directives for http and for its server.
func (b *bench) startNginx(ctx context.Context, forHTTP, forServer string) (*fleet.Process, error) {
	program, err := exec.LookPath("nginx")
	if err != nil {
		program = "/usr/sbin/nginx"
	}
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	addr := free.Addr().String()
	free.Close()
	config := filepath.Join(b.dir, "nginx.conf")
	if err := os.WriteFile(config, fmt.Appendf(nil, nginxConfig, forHTTP, addr, forServer), 0o600); err != nil {
		return nil, err
	}
	p, err := fleet.Start(ctx, `nginx/\d`, program, "-p", b.dir, "-c", config, "-e", "stderr")
	if err == nil {
		p.URL = "http://" + addr
	}
	return p, err
}
