package lab

import (
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"github.com/flyball/flyball/demo/internal/problem"
	"github.com/flyball/flyball/server/admission"
)

// ImportQuota is what the bulk import runs against.
var ImportQuota = admission.Quota{Limit: 10, Window: time.Second}

// Guard lets a request through to next only if the lab is on and it comes from this
// server's own pages or from a program.
func (l *Lab) Guard(next http.Handler) http.Handler {
	sameOrigin := http.NewCrossOriginProtection()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case l == nil:
			problem.Write(w, http.StatusForbidden, "The lab is off. Listen on a loopback address, or give --lab.")
		case sameOrigin.Check(r) != nil:
			problem.Write(w, http.StatusForbidden, "Only this server's own pages may control the lab.")
		case !l.config.AnyHost && !isLoopback(r.Host):
			// Through a proxy, or a name that another site has pointed at 127.0.0.1, the visitor may be anyone.
			problem.Write(w, http.StatusForbidden, "The lab answers only at localhost or a loopback address, unless --lab is given.")
		default:
			next.ServeHTTP(w, r)
		}
	})
}

func isLoopback(host string) bool {
	name := (&url.URL{Host: host}).Hostname()
	addr, err := netip.ParseAddr(name)
	return strings.EqualFold(name, "localhost") || err == nil && addr.IsLoopback()
}

// Get answers with the lab's state.
func (l *Lab) Get(w http.ResponseWriter, _ *http.Request) {
	problem.JSON(w, http.StatusOK, l.State())
}

// Put replaces the settings. Fields left out go back to normal.
func (l *Lab) Put(w http.ResponseWriter, r *http.Request) {
	s := calm
	fields := map[string]any{
		"typists": &s.Typists, "client": &s.Client, "bookings": &s.Bookings,
		"delayMs": &s.DelayMs, "stopped": &s.Stopped, "admission": &s.Admission,
	}
	if !problem.Decode(w, r, 1<<10, fields) {
		return
	}
	s.Client = strings.ToLower(strings.TrimSpace(s.Client))
	if fault := s.fault(); fault != "" {
		problem.Write(w, http.StatusBadRequest, fault)
		return
	}
	l.set(s)
	l.Get(w, r)
}
