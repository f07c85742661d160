package hint

import (
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const clock = 1_800_000_000_000

func TestWait(t *testing.T) {
	for lines, want := range map[string]float64{
		"retry-after:2":                                   2000,
		"Retry-After:  2.0 ":                              2000,
		"retry-after:1.5":                                 1500,
		"retry-after:0":                                   0,
		"retry-after:2, 5, soon":                          5000,
		"retry-after:2\nretry-after:5":                    5000,
		"retry-after:2147484":                             2147484000,
		"retry-after:1800000007":                          7000,
		"retry-after:@1800000003000":                      3000,
		"retry-after:@1799999000000":                      0,
		"retry-after:@1799999703000\ndate:@1799999700000": 3000,
		"retry-after:2\nretry-after-ms:1250":              1250,
		"retry-after:2\nX-MS-Retry-After-Ms:40":           40,
		"retry-after:2\nretry-after-ms:-1":                2000,
	} {
		h := Parse(lines, clock)
		assert.True(t, h.HasWait, lines)
		assert.InDelta(t, want, h.WaitMs, 1e-6, lines)
	}
}

func TestMalformedFieldsAreIgnored(t *testing.T) {
	for _, lines := range []string{
		"retry-after:-5", "retry-after:soon", "retry-after:", "retry-after:1e3", "retry-after:@NaN", "retry-after:.",
		"retry-after:1.2.3", "ratelimit:r=-1;t=2", "x-ratelimit-remaining:-1", "x-ratelimit-limit:20", "remaining:3",
		"backpressure:level=-1", "backpressure:level=nan", "backpressure:priority=low",
		"retry-after:" + strings.Repeat("0", MaxFieldBytes) + "1",
	} {
		h := Parse(lines, clock)
		assert.False(t, h.HasWait || len(h.Quotas) > 0 || h.HasLevel, lines)
	}
}

// figures lists each quota's limit, what remains of it, and its reset.
func figures(lines string) (all [][3]float64) {
	for _, q := range Parse(lines, clock).Quotas {
		all = append(all, [3]float64{q.Limit, q.Remaining, q.ResetMs})
	}
	return all
}

func TestQuotaDialects(t *testing.T) {
	for _, lines := range []string{
		"ratelimit:\"burst\";r=19;t=2\nratelimit-policy:\"burst\";q=20;w=2;pk=:YWJj:",
		"RateLimit:\"20-in-2sec\"; R=19; T=2\nRateLimit-Policy:\"20-in-2sec\"; q=20; w=2; pk=:YQ==:",
		"ratelimit:\"a,b;r=0\";r=19;t=2\nratelimit-policy:\"a,b;r=0\";q=20",
		"ratelimit:default;t=2;r=19\nratelimit-policy:\"default\";w=2;q=20",
		"ratelimit:limit=20, remaining=19, reset=2\nratelimit-policy:20;w=2",
		"ratelimit:reset = 2,remaining = 19 , limit = 20",
		"ratelimit-limit:20, 20;w=2\nratelimit-remaining:19\nratelimit-reset:2",
		"x-ratelimit-limit:20\nx-ratelimit-remaining:19\nx-ratelimit-reset:2",
		"x-ratelimit-limit:20\nx-ratelimit-remaining:19.7\nx-ratelimit-reset:1800000002",
		"x-rate-limit-limit:20\nx-rate-limit-remaining:19\nx-rate-limit-reset:1800000002000",
		"x-ratelimit-limit:20\nx-ratelimit-remaining:19\nx-ratelimit-reset:1799999702\ndate:@1799999700000",
		"x-ratelimit-limit:20\nx-ratelimit-remaining:19\nx-ratelimit-reset:@1800000002000",
		"x-ratelimit-limit:20\nx-ratelimit-remaining:19\nx-ratelimit-reset:1800000009\nx-ratelimit-reset-after:2.00",
		"x-ratelimit-limit-requests:20\nx-ratelimit-remaining-requests:19\nx-ratelimit-reset-requests:0m1s1000ms",
		"ratelimit:limit=20, remaining=19, reset=2\nx-ratelimit-limit:20\nx-ratelimit-remaining:19\nx-ratelimit-reset:1800000003",
		"ratelimit:\"d\";r=19;flag;t=2\nratelimit-policy:\"d\";q=20",
		"x-hubspot-ratelimit-max:20\nx-hubspot-ratelimit-remaining:19\nx-hubspot-ratelimit-interval-milliseconds:2000",
		"anthropic-ratelimit-requests-limit:20\nanthropic-ratelimit-requests-remaining:19\nanthropic-ratelimit-requests-reset:@1800000002000",
	} {
		assert.Equal(t, [][3]float64{{20, 19, 2000}}, figures(lines), lines)
	}
}

func TestEveryPolicyIsKept(t *testing.T) {
	for _, lines := range []string{
		"ratelimit:\"burst\";r=19;t=2, \"day\";r=3;t=50\nratelimit-policy:\"burst\";q=20;w=2, \"day\";q=100;w=86400",
		"ratelimit:\"day\";r=3;t=50, \"burst\";r=19;t=2\nratelimit-policy:\"burst\";q=20, \"day\";q=100",
		"ratelimit:limit=20, remaining=19, reset=2, limit=100, remaining=3, reset=50",
		"x-ratelimit-limit:20, 100\nx-ratelimit-remaining:19, 3\nx-ratelimit-reset:2, 50",
		"ratelimit:limit=20, remaining=19, reset=2\nx-ratelimit-limit:100\nx-ratelimit-remaining:3\nx-ratelimit-reset:50",
	} {
		assert.ElementsMatch(t, [][3]float64{{20, 19, 2000}, {100, 3, 50_000}}, figures(lines), lines)
	}
}

func TestResetInThePastIsUnknown(t *testing.T) {
	h := Parse("x-ratelimit-remaining:0\nx-ratelimit-reset:1799999702", clock)
	assert.Equal(t, Hints{Quotas: []Quota{{}}}, h)
}

func TestVendorsFields(t *testing.T) {
	for lines, want := range map[string]Hints{
		"x-ratelimit-limit-tokens:9000\nx-ratelimit-remaining-tokens:3\nx-ratelimit-reset-tokens:1.5s": {
			Quotas: []Quota{{Unit: Tokens, Limit: 9000, Remaining: 3, ResetMs: 1500, HasReset: true, Bucket: true}},
		},
		"anthropic-ratelimit-output-tokens-remaining:7": {Quotas: []Quota{{Unit: Output, Remaining: 7, Bucket: true}}},
		"X-Shopify-Shop-Api-Call-Limit: 40 / 40": {
			Quotas: []Quota{{Unit: Requests, Limit: 40, ResetMs: 20_000, HasReset: true, Bucket: true}},
		},
		"ratelimit:\"b\";r=5\nratelimit-policy:\"b\";q=9;qu=\"content-bytes\"":       {Quotas: []Quota{{Unit: Tokens, Limit: 9, Remaining: 5}}},
		"ratelimit:\"c\";r=0\nratelimit-policy:\"c\";q=9;qu=\"concurrent-requests\"": {},
		"x-ratelimit-reset:30":                           {ResetMs: 30_000},
		"x-should-retry: TRUE":                           {Advice: Retry},
		"Stripe-Should-Retry:false":                      {Advice: DoNotRetry},
		"x-ratelimit-global:true":                        {Global: true},
		"x-ratelimit-scope:global":                       {Global: true},
		"body:API rate limit exceeded for x":             {Limited: true},
		"body:You have exceeded a secondary rate limit.": {Limited: true, HasWait: true, WaitMs: 60_000},
	} {
		assert.Equal(t, want, Parse(lines, clock), lines)
	}
}

func TestLevel(t *testing.T) {
	for value, want := range map[string]float64{"level=0.42": 0.42, "x=1, Level = 0.5;p": 0.5, "level=0.1, level=0.9": 0.9, "level=7": 1} {
		h := Parse("backpressure:"+value, clock)
		assert.True(t, h.HasLevel, value)
		assert.InDelta(t, want, h.Level, 1e-9, value)
	}
}

func TestCacheable(t *testing.T) {
	for lines, want := range map[string]bool{
		"date:@1":                                            false,
		"cache-control:private, max-age=60":                  true,
		"cache-control:max-age=0\nlast-modified:@1":          false,
		"cache-control:max-age=0, s-maxage=9":                true,
		"cache-control:max-age=0, stale-while-revalidate=30": true,
		"cache-control:No-Store, max-age=60":                 false,
		"cache-control:no-cache\nage:4":                      true,
		"last-modified:@1":                                   true,
		"expires:0\nlast-modified:@1":                        false,
		"expires:@9\ndate:@5":                                true,
		"cache-control:max-age=60\ndate:@1800000000000":      false,
		"expires:@5\ndate:@5":                                false,
	} {
		assert.Equal(t, want, Parse(lines, clock).Source != Server, lines)
	}
}

func FuzzParse(f *testing.F) {
	f.Add("retry-after:1.5, @1800000003000\ndate:@1\nbackpressure:level=0.4")
	f.Add("ratelimit:\"a\\\"\";r=1;t=2, limit=3;;=\nratelimit-policy:\"a\";q=9")
	f.Add("x-ratelimit-remaining-requests:" + strings.Repeat("9", 400) + "\nx-ratelimit-reset-requests:6m0." + strings.Repeat("9", 400) + "s")
	f.Fuzz(func(t *testing.T, lines string) {
		h := Parse(lines, clock)
		numbers := []float64{h.WaitMs, h.ResetMs, h.Level, 1 - h.Level}
		for _, q := range h.Quotas {
			numbers = append(numbers, q.Remaining, q.Limit, q.ResetMs)
		}
		for _, n := range numbers {
			require.True(t, n >= 0 && !math.IsInf(n, 0), "%+v", h)
		}
		oversize := strings.ReplaceAll(lines, "\n", " ") + strings.Repeat("1", MaxFieldBytes+1)
		require.Equal(t, Hints{}, Parse("retry-after:"+oversize+"\nratelimit:"+oversize, clock))
	})
}
