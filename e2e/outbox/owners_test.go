package outbox_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

const signedIn = `{ outbox: { owner: async () => owner.name, headers: () => ({ Authorization: "Bearer " + owner.name }) } }`

func TestOnlyHeadersKnownToBeHarmlessAreStored(t *testing.T) {
	a := newApp(t)
	page := a.visit(`open({ outbox: { store: [" X-AUTHOR "] } })`)
	for _, name := range []string{"Authorization", "X-CSRFToken", "X-Otp", "X-Firebase-AppCheck", "Preferred-Key"} {
		assert.Regexp(t, `^TypeError: .*"`+strings.ToLower(name)+`".*outbox\.store.*outbox\.headers`,
			page.eval(`return governor.fetch("/api/a", { method: "POST", durable: true, headers: { "`+name+`": "hunter2" } }).catch(String)`))
	}
	page.run(`write("one", { headers: { "X-Author": "ann", "If-Match": '"3"', Prefer: "wait=1", "Accept-Language": "pt", "Content-Language": "nb" } })`)
	a.next("one") // An answer would let this page try again before it closes.
	assert.NotContains(t, page.eval(`return dump()`), "hunter2")
	page.Close()

	a.visit(`open({ outbox: { headers: (entry) => ({ Authorization: "new for " + entry.method }) } })`)
	r := a.next("one")
	for name, want := range map[string]string{
		"Authorization": "new for POST", "X-Author": "ann", "If-Match": `"3"`, "Prefer": "wait=1", "Accept-Language": "pt", "Content-Language": "nb",
	} {
		assert.Equal(t, want, r.Header.Get(name), name)
	}
}

func TestAStoreThatIsNoListIsNamed(t *testing.T) {
	page := newApp(t).visit(`open({ outbox: { store: "X-Author" } })`)
	assert.Contains(t, page.eval(`return governor.fetch("/api/a", { method: "POST", durable: true }).catch(String)`), "outbox.store must be an array")
}

func TestNothingIsStoredOrSentWithoutAnOwner(t *testing.T) {
	a := newApp(t)
	a.leaveBehind("", `write("old")`, 1)
	page := a.visit(`open({ outbox: { owner: undefined } })`)
	assert.Regexp(t, `^TypeError: .*owner: \(\) => ""`, page.eval(`return governor.fetch("/api/a", { method: "POST", body: "new", durable: true }).catch(String)`))
	assert.NotContains(t, page.eval(`return dump()`), "new")
	page.expect("waiting unowned", `listed()`)
	page.expect("TypeError", `describe((await outbox()).retry())`)
	assert.Contains(t, page.eval(`return warnings[0]`), "Stored writes wait")
	page.run(`write("plain", { durable: false, method: "PUT" })`)
	a.next("plain").reply(200)
	page.run(`open()`)
	a.next("old")
}

func TestAnUnownedEntryGoesOnlyWhenItsUserSaysSo(t *testing.T) {
	a := newApp(t)
	a.leaveBehind("", `save("whose"); write("other")`, 2)
	page := a.visit(`owner.name = null; open(` + signedIn + `)`)
	page.expect("", `listed()`)
	page.run(`owner.name = "ann"; const { retry, clear } = await outbox(); await retry(); await clear(); save("ann's")`)
	a.next("ann's").reply(200)
	page.run(`await untilListed("waiting unowned", "waiting unowned")`)
	page.quiet()
	page.run(`const { list, retry, clear } = await outbox(); const [first, second] = await list(); await retry(first.id); await clear(second.id)`)
	assert.Equal(t, "Bearer ann", a.next("whose").reply(200).Header.Get("Authorization"))
	page.run(`await untilListed()`)
}

func TestOneAccountsWritesNeverGoAsAnothers(t *testing.T) {
	a := newApp(t)
	page := a.visit(`await open({ ...` + signedIn + `, retry: { baseDelayMs: 1 } }).ready; save("ann's")`)
	inFlight := a.next("ann's")
	page.run(`owner.name = "bob"; save("bob's")`)
	inFlight.reply(502) // The governor's own retry is stopped too.
	assert.Equal(t, "Bearer bob", a.next("bob's").reply(200).Header.Get("Authorization"))
	page.run(`await told["bob's"]; await (await outbox()).retry()`)
	page.expect("", `listed()`)
	page.quiet()
	page.Close()

	page = a.visit(`owner.name = null; open(` + signedIn + `)`)
	page.quiet()
	page.run(`owner.name = "ann"; await governor.fetch("/ping")`)
	assert.Equal(t, "Bearer ann", a.next("ann's").Header.Get("Authorization"))
}

func TestAnOwnerThatChangesWhileCredentialsAreFetched(t *testing.T) {
	a := newApp(t)
	page := a.visit(`const headers = async () => ({ Authorization: (owner.name = "bob") });
		open({ outbox: { owner: () => owner.name, headers } });
		write("ann's");
		await until(() => owner.name === "bob")`)
	page.quiet()
	assert.Contains(t, page.eval(`return dump()`), "ann's")
}

func TestCredentialsThatFailKeepTheEntryWaiting(t *testing.T) {
	a := newApp(t)
	page := a.visit(`let calls = 0;
		open({ outbox: { headers: () => { if (!calls++) throw new TypeError("no token"); return {}; } } });
		write("one")`)
	a.next("one").reply(200)
	page.expect("200 one", `told.one`)
	assert.Contains(t, page.eval(`return warnings[0]`), "no token")
}

func TestGovernorsKeepToTheirOwnEntries(t *testing.T) {
	a := newApp(t)
	const billing = `{ outbox: { name: "billing", headers: () => ({ Authorization: "billing" }) } }`
	a.leaveBehind(billing, `write("invoice")`, 1)
	page := a.visit(`open({ outbox: { headers: () => ({ Authorization: "chat" }) } })`)
	page.quiet()
	page.run(`open({ outbox: { name: "billing" } })`)
	page.quiet()
	page.run(`open(` + billing + `); open(` + billing + `)`)
	assert.Equal(t, "billing", a.next("invoice").reply(200).Header.Get("Authorization"))
	page.run(`await untilListed()`)
	page.quiet()
}

func TestAWriteDoesNotPassAnEntryWhileItsOwnerIsAway(t *testing.T) {
	a := newApp(t)
	page := a.visit(`await open(` + signedIn + `).ready; save("stored", { debounce: 3_600_000 }); save("plain", { durable: false, debounce: 3_600_000 });
		await untilListed("waiting");
		for (owner.name of ["bob", "ann"]) await listed();`)
	page.expect("owner-changed", `told.plain`)
	a.next("stored").reply(200)
	page.expect("200 stored", `told.stored`)
}
