package outbox_test

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The sample was stored on this origin, at this time.
const sampleOrigin, sampleTime = "https://app.example", "1798884000000"

func (a *app) visitWithSample(now string) tab {
	sample, err := os.ReadFile("testdata/outbox-v1.json")
	require.NoError(a.t, err)
	return a.visit(`await restore(` + strings.ReplaceAll(string(sample), sampleOrigin, a.url) + `);
		const shift = ` + now + ` - Date.now(), real = Date.now;
		Date.now = () => real() + shift;
		open({ outbox: { owner: () => "ann" } })`)
}

func TestVersion1Opens(t *testing.T) {
	a := newApp(t)
	page := a.visitWithSample(sampleTime)
	booking := a.next(`{"nights":2}`)
	assert.Equal(t, []string{"POST", "/api/bookings", "application/json", `"booking-1"`},
		[]string{booking.Method, booking.URL.Path, booking.Header.Get("Content-Type"), booking.key()})
	page.expect("waiting 503,waiting,failed 422", `listed()`)
	booking.reply(202)
	a.next("\x00\x01\xfe\xff").reply(200)
	page.run(`await untilListed("failed 422")`)
}

func TestVersion1OpensWithNoOwnerAndCustomHeaders(t *testing.T) {
	a := newApp(t)
	page := a.visitWithSample(sampleTime)
	page.run(`governor.close(); open({ outbox: { name: "shop" } })`)
	for {
		if r := a.any(); r.body == "one tea" {
			assert.Equal(t, "7", r.Header.Get("X-Partition-Key"))
			return
		}
	}
}

func TestAWeekOldEntryFailsUnsent(t *testing.T) {
	a := newApp(t)
	page := a.visitWithSample(sampleTime + ` + 7.01 * 24 * 3600_000`)
	page.run(`await untilListed("failed expired", "failed expired", "failed 422")`)
	page.expect("false expired,false expired", `until(() => outcomes.length === 2).then(() => outcomes)`)
	page.quiet()
	page.run(`const { list, retry } = await outbox(); await retry((await list())[0].id)`)
	assert.Equal(t, `"booking-1"`, a.next(`{"nights":2}`).key())
}

func TestEveryKindOfBodyIsReplayedByteForByte(t *testing.T) {
	a := newApp(t)
	page := a.visit(`open();
		const form = new FormData();
		form.set("file", new File(["São Paulo"], "city.txt"));
		form.set('a "b"\nc', "one\ntwo\r\né");
		form.set("photo", new File([new Uint8Array([0, 255])], 'é "1".png', { type: "image/png" }));
		const bytes = new Uint8Array(1 << 20).map((_, i) => i);
		for (const [i, body] of [form, bytes, new URLSearchParams({ q: "é &" }), "ünï", new Blob(["b"], { type: "a/b" }), undefined].entries())
			write(body, {}, "/api/" + i);
		bytes.fill(0)`)
	sent := map[string]request{}
	for range 6 {
		r := a.any()
		sent[r.URL.Path] = r
	}
	page.Close()
	a.visit(`open()`)
	for range 6 {
		r := a.any()
		first := sent[r.URL.Path]
		assert.True(t, first.body == r.body, "the body of %s", r.URL) //nolint:testifylint // A diff of a megabyte helps nobody.
		assert.Equal(t, first.Header.Values("Content-Type"), r.Header.Values("Content-Type"))
		assert.Equal(t, first.key(), r.key())
	}
	assert.Equal(t, "\x00\x01\x02", sent["/api/1"].body[:3])
}
