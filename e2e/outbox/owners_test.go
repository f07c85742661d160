package outbox_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

const signedIn = `{ outbox: { owner: async () => owner.name, headers: () => ({ Authorization: "Bearer " + owner.name }) } }`

func TestCredentialsAreSentButNeverStored(t *testing.T) {
	a := newApp(t)
	page := a.visit(`open();
		const names = ["Authorization", "X-CSRF-Token", "X-XSRF-TOKEN", "X-CSRFToken", "RequestVerificationToken", "X-Api-Key", "apikey",
			"X-Auth", "X-Session-Id", "X-Cookie", "Ocp-Apim-Subscription-Key", "X-WP-Nonce", "X-Amz-Security-Token"];
		write("one", { headers: [...names.map((name) => [name, "hunter2"]), ["X-Author", "ann"], ["X-Partition-Key", "7"], ["If-Match", '"3"']] })`)
	a.next("one").reply(500)
	again := a.next("one")
	assert.Equal(t, "hunter2", again.Header.Get("X-Api-Key"), "the page that was given them still has them")
	assert.NotContains(t, page.eval(`return dump()`), "hunter2")
	page.Close()

	a.visit(`open({ outbox: { headers: (entry) => ({ Authorization: "new for " + entry.method }) } })`)
	r := a.next("one")
	for name, want := range map[string]string{
		"Authorization": "new for POST", "X-Api-Key": "", "X-Author": "ann", "X-Partition-Key": "7", "If-Match": `"3"`,
	} {
		assert.Equal(t, want, r.Header.Get(name), name)
	}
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
	assert.Contains(t, page.Warnings()[0], "no token")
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
