package hint

import "github.com/flyball/flyball/wasm/internal/ascii"

// Unit is what a quota counts.
type Unit uint8

const (
	// Unnamed is usually requests, and sometimes points.
	Unnamed Unit = iota
	Requests
	// Tokens are what the app's cost gives.
	Tokens
	// Output is counted only once the work is done.
	Output
)

// Quota is one policy's state, as of the request that was answered.
type Quota struct {
	Unit Unit
	// Limit is the whole quota, or 0 if it was not given.
	Limit, Remaining float64
	// ResetMs is the time until the quota returns, if HasReset. Rounded means that it was given in whole seconds.
	ResetMs           float64
	HasReset, Rounded bool
	// Dated means that the reset was an instant, and so is a further second late if measured from a Date.
	Dated bool
	// Bucket means that this field's vendor refills the quota steadily, so that the reset is when it is full again.
	Bucket bool
}

const (
	// MaxQuotas bounds the policies read from one response. Servers list two to four.
	MaxQuotas = 16
	// shopifyDrainMs is how long a full bucket of Shopify's takes to empty, on every plan: 40 at 2 a second.
	shopifyDrainMs = 20_000
)

// A family is the separate fields of one vendor's quota.
type family struct {
	remaining, limit, reset string
	unit                    Unit
	bucket                  bool
}

var families = [...]family{
	{"ratelimit-remaining", "ratelimit-limit", "ratelimit-reset", Unnamed, false},
	{"x-ratelimit-remaining", "x-ratelimit-limit", "x-ratelimit-reset", Unnamed, false},
	{"x-ratelimit-remaining-requests", "x-ratelimit-limit-requests", "x-ratelimit-reset-requests", Requests, true},
	{"x-ratelimit-remaining-tokens", "x-ratelimit-limit-tokens", "x-ratelimit-reset-tokens", Tokens, true},
	{"anthropic-ratelimit-requests-remaining", "anthropic-ratelimit-requests-limit", "anthropic-ratelimit-requests-reset", Requests, true},
	{"anthropic-ratelimit-tokens-remaining", "anthropic-ratelimit-tokens-limit", "anthropic-ratelimit-tokens-reset", Tokens, true},
	{"anthropic-ratelimit-input-tokens-remaining", "anthropic-ratelimit-input-tokens-limit", "anthropic-ratelimit-input-tokens-reset", Tokens, true},
	{"anthropic-ratelimit-output-tokens-remaining", "anthropic-ratelimit-output-tokens-limit", "anthropic-ratelimit-output-tokens-reset", Output, true},
	{"x-hubspot-ratelimit-daily-remaining", "x-hubspot-ratelimit-daily", "", Requests, false},
}

// Spent reports whether any quota has nothing left.
func (h *Hints) Spent() bool {
	for i := range h.Quotas {
		if h.Quotas[i].Remaining == 0 {
			return true
		}
	}
	return false
}

func (h *Hints) readQuotas(f fields, clockMs float64) {
	h.readCombined(f.get("ratelimit"), f.get("ratelimit-policy"), clockMs)
	for i := range families {
		h.readFamily(f, &families[i], clockMs)
	}
	used, size, _ := ascii.Cut(f.get("x-shopify-shop-api-call-limit"), '/')
	if n, ok := number(ascii.Trim(used)); ok {
		if limit, _ := number(ascii.Trim(size)); limit > 0 {
			h.add(Quota{Unit: Requests, Limit: limit, Remaining: max(limit-n, 0), ResetMs: shopifyDrainMs * min(n/limit, 1), HasReset: true, Bucket: true})
		}
	}
	if remaining, ok := count(f.get("x-hubspot-ratelimit-remaining")); ok {
		q := Quota{Unit: Requests, Remaining: remaining}
		q.Limit, _ = number(f.get("x-hubspot-ratelimit-max"))
		q.ResetMs, q.HasReset = number(f.get("x-hubspot-ratelimit-interval-milliseconds"))
		h.add(q)
	}
	bucket := f.get("x-ratelimit-bucket")
	if name := bucket + f.get("x-ratelimit-resource"); name != "" && h.Counter.Name == 0 {
		h.Counter = Counter{Name: ascii.Hash(name), PerResource: bucket != ""}
	}
}

// add keeps one figure for each policy. Servers often repeat a policy in the older fields, with a coarser reset.
func (h *Hints) add(q Quota) {
	for i := range h.Quotas {
		if known := &h.Quotas[i]; known.Unit == q.Unit && known.Limit == q.Limit {
			if q.Remaining < known.Remaining || q.Remaining == known.Remaining && (!known.HasReset || q.Limit == 0 && q.ResetMs > known.ResetMs) {
				*known = q
			}
			return
		}
	}
	if len(h.Quotas) < MaxQuotas {
		h.Quotas = append(h.Quotas, q)
	}
}

// readCombined reads the RateLimit field: a list of `"name";r=19;t=2`, or draft 7's `limit=20, remaining=19, reset=2`.
func (h *Hints) readCombined(list, policies string, clockMs float64) {
	var q Quota
	var hasRemaining, ignored bool
	finish := func() {
		if hasRemaining && !ignored {
			h.add(q)
		} else if !ignored {
			h.ResetMs = max(h.ResetMs, q.ResetMs)
		}
		q, hasRemaining, ignored = Quota{}, false, false
	}
	for n := 0; list != "" && n < 3*MaxQuotas; n++ {
		var member string
		member, list = cutItem(list, ',')
		if name, parameters := cutItem(member, ';'); name != "" && (name[0] == '"' || !ascii.Contains(name, "=")) {
			finish()
			member = parameters
			ignored = !h.readPolicy(&q, policies, name)
		}
		for member != "" {
			var parameter string
			parameter, member = cutItem(member, ';')
			switch key, value := pair(parameter); key {
			case "limit":
				if q.Limit > 0 {
					finish()
				}
				q.Limit, _ = number(value)
			case "r", "remaining":
				if hasRemaining {
					finish()
				}
				q.Remaining, hasRemaining = count(value)
			case "t", "reset":
				if q.HasReset {
					finish()
				}
				q.setReset(value, clockMs)
			case "pk":
				h.Counter = Counter{Name: ascii.Hash(value), OfClient: true}
			}
		}
	}
	finish()
}

// readPolicy takes what RateLimit-Policy says of a named policy. It is false for one that is no quota over time.
func (h *Hints) readPolicy(q *Quota, policies, name string) bool {
	for n := 0; policies != "" && n < MaxQuotas; n++ {
		var member string
		member, policies = cutItem(policies, ',')
		listed, parameters := cutItem(member, ';')
		for unquote(listed) == unquote(name) && parameters != "" {
			var parameter string
			parameter, parameters = cutItem(parameters, ';')
			switch key, value := pair(parameter); {
			case key == "q":
				q.Limit, _ = number(value)
			case key == "pk":
				h.Counter = Counter{Name: ascii.Hash(value), OfClient: true}
			case key != "qu" || unquote(value) == "requests" || unquote(value) == "request":
			case unquote(value) == "concurrent-requests":
				return false
			default:
				q.Unit = Tokens
			}
		}
	}
	return true
}

// readFamily matches repeated fields by position. A shorter list's last value stands for the rest.
func (h *Hints) readFamily(f fields, of *family, clockMs float64) {
	lists := [...]string{f.get(of.remaining), f.get(of.limit), f.get(of.reset), ""}
	if of.unit == Unnamed {
		lists[3] = f.get(of.reset + "-after")
	}
	var values [len(lists)]string
	for n := 0; n == 0 || lists[0] != "" && n < MaxQuotas; n++ {
		for i := range lists {
			if lists[i] != "" {
				values[i], lists[i] = cutItem(lists[i], ',')
				values[i], _ = cutItem(values[i], ';')
			}
		}
		q := Quota{Unit: of.unit, Bucket: of.bucket}
		q.Limit, _ = number(values[1])
		if q.setReset(values[3], clockMs); !q.HasReset {
			q.setReset(values[2], clockMs)
		}
		var counted bool
		if q.Remaining, counted = count(values[0]); counted {
			h.add(q)
		} else if values[0] == "" {
			h.ResetMs = max(h.ResetMs, q.ResetMs)
		}
	}
}

// setReset ignores a reset in the past, which means that the clocks disagree.
func (q *Quota) setReset(value string, clockMs float64) {
	if ms, ok := until(value, clockMs); ok && ms >= 0 {
		stated, _ := until(value, 0)
		q.Dated = stated != ms
		q.ResetMs, q.HasReset, q.Rounded = ms, true, int64(min(stated, largestNumber))%1000 == 0
	}
}
