package main

import (
	"cmp"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/flyball/flyball/server/admission"
)

// No error here quotes its text, which may be a URL with a password that was given to the wrong flag.

var (
	defaultPorts = map[string]string{"http": "80", "h2c": "80", "https": "443"}

	fieldName = regexp.MustCompile("^[\\w!#$%&'*+.^`|~-]+$")
	// quotaForm is a count and a window, without spaces: "100/1m", "1,000perhour", nginx's "10r/s".
	quotaForm  = regexp.MustCompile(`^(\d+|\d{1,3}(?:[,_]\d{3})+)(?:r|reqs?|requests?)?(?:/|per)(.+)$`)
	windowForm = regexp.MustCompile(`^([\d.]*)([a-z]+?)s?$`)
	timeUnits  = map[string]time.Duration{
		"s": time.Second, "sec": time.Second, "second": time.Second,
		"m": time.Minute, "min": time.Minute, "minute": time.Minute,
		"h": time.Hour, "hr": time.Hour, "hour": time.Hour,
		"d": 24 * time.Hour, "day": 24 * time.Hour, "w": 7 * 24 * time.Hour, "week": 7 * 24 * time.Hour,
	}
)

func withScheme(text, scheme string) string {
	if strings.Contains(text, "://") {
		return text
	}
	return scheme + "://" + text
}

func validPort(port string) bool {
	_, err := strconv.ParseUint(port, 10, 16)
	return err == nil
}

func parseUpstream(text string) (*url.URL, error) {
	target, err := url.Parse(withScheme(text, "http"))
	if err != nil || validPort(text) || target.Host == "" || defaultPorts[target.Scheme] == "" || !validPort(cmp.Or(target.Port(), "0")) {
		return nil, errors.New("want an http://, https:// or h2c:// URL, such as http://127.0.0.1:3000")
	}
	if target.User != nil || target.RawQuery != "" || target.Fragment != "" {
		return nil, errors.New("the URL cannot have a user, a query or a fragment")
	}
	return target, nil
}

func parseAddr(text string) (string, error) {
	if _, port, err := net.SplitHostPort(text); err != nil || !validPort(port) || strings.ContainsAny(text, "@/") {
		return "", errors.New("want HOST:PORT, such as 127.0.0.1:8080, or :8080 for every interface")
	}
	return text, nil
}

func parseSwitch(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "true", "1", "yes", "on":
		return true, nil
	case "false", "0", "no", "off":
		return false, nil
	}
	return false, errors.New("want true or false")
}

// parseClientKey returns the field's name, or "" for the address.
func parseClientKey(text string) (string, error) {
	kind, name, _ := strings.Cut(text, ":")
	switch {
	case strings.EqualFold(text, "ip"):
		return "", nil
	case strings.EqualFold(strings.TrimSpace(kind), "header"):
		return parseFieldName(strings.TrimSpace(name))
	}
	return "", errors.New("want ip or header:NAME, such as header:X-Api-Key")
}

func parseFieldName(text string) (string, error) {
	if !fieldName.MatchString(text) {
		return "", errors.New("want a header field's name, such as X-Api-Key")
	}
	return http.CanonicalHeaderKey(text), nil
}

func parseNetwork(text string) (netip.Prefix, error) {
	if addr, err := netip.ParseAddr(strings.Trim(text, "[]")); err == nil {
		return addr.Unmap().Prefix(addr.Unmap().BitLen())
	}
	network, err := netip.ParsePrefix(text)
	if err != nil || network.Addr().Is4In6() { // Such a network would match nobody.
		return network, errors.New("want an address or a network, such as 10.0.0.0/8 or ::1")
	}
	return network, nil
}

func parseQuota(text string) (admission.Quota, error) {
	if parts := quotaForm.FindStringSubmatch(strings.ToLower(strings.Join(strings.Fields(text), ""))); parts != nil {
		limit, err := strconv.ParseInt(strings.NewReplacer(",", "", "_", "").Replace(parts[1]), 10, 32)
		if window := parseWindow(parts[2]); err == nil && limit > 0 && window >= time.Millisecond {
			return admission.Quota{Limit: int(limit), Window: window}, nil
		}
	}
	return admission.Quota{}, errors.New("want a count from 1 to 2 billion and a time with its unit, such as 100/1m, 5/s or 10000/day")
}

// parseWindow reads Go's durations, and words such as "minute" and "30days". It returns 0 for anything else.
func parseWindow(text string) time.Duration {
	if window, err := time.ParseDuration(text); err == nil {
		return window
	}
	parts := windowForm.FindStringSubmatch(text)
	if parts == nil || text == "ms" {
		return 0
	}
	count, _ := strconv.ParseFloat(cmp.Or(parts[1], "1"), 64)
	window, _ := time.ParseDuration(strconv.FormatFloat(count*timeUnits[parts[2]].Seconds(), 'f', -1, 64) + "s") // It checks the range.
	return window
}

// parseOrigin returns the origin as a browser would send it.
func parseOrigin(text string) (string, error) {
	if text == anyOrigin {
		return text, nil
	}
	origin, err := url.Parse(strings.ToLower(strings.TrimSuffix(text, "/")))
	if err != nil || origin.Host == "" || *origin != (url.URL{Scheme: origin.Scheme, Host: origin.Host}) || origin.Scheme == "" ||
		strings.Contains(strings.TrimPrefix(origin.Host, "*."), "*") {
		return "", errors.New("want an origin with its scheme and no path, such as https://app.example or https://*.app.example, or *")
	}
	return origin.Scheme + "://" + strings.TrimSuffix(origin.Host, ":"+defaultPorts[origin.Scheme]), nil
}
