// Writes that are not durable, in an app that says who its user is.
import { clock, equal, govern, outcomes, refusal, server, test, watch } from "../kit/index.js";

const order = (body) => ({ method: "POST", body });

async function signedIn(name, wrap = (owner) => owner) {
  const user = { name };
  const governor = await govern({ outbox: { owner: wrap(() => user.name) } });
  await (await governor.outbox()).list().catch(() => {});
  clock.freeze();
  return { user, fetch: governor.fetch };
}

for (const [how, wrap] of Object.entries({ plain: undefined, async: (owner) => async () => owner() })) {
  test(`a write is not retried as the next user, with an owner that is ${how}`, async () => {
    const { user, fetch } = await signedIn("ann", wrap);
    server.script(refusal(1), 200);
    const call = watch(fetch("/orders", order("ann's")));
    await clock.to(500);
    user.name = "bob";
    equal(await clock.run(outcomes([call])), ["owner-changed"]);
    equal(server.bodies, ["ann's"]);
  });

  test(`a save does not collapse into the next user's, with an owner that is ${how}`, async () => {
    const { user, fetch } = await signedIn("ann", wrap);
    const save = (body) => watch(fetch("/note", { method: "PUT", body, latest: "note" }));
    const older = save("ann's");
    user.name = "bob";
    equal(await clock.run(outcomes([older, save("bob's")])), ["owner-changed", 200]);
    equal(server.bodies, ["bob's"]);
  });
}

test("signing in and out works, and reads go whoever asks", async () => {
  const { user, fetch } = await signedIn(null);
  server.script(refusal(1), 200);
  equal((await clock.run(fetch("/login", order("ann")))).status, 200);
  user.name = "ann";
  server.script(refusal(1), 200);
  const read = watch(fetch("/feed"));
  await server.received("/feed");
  const leaving = watch(fetch("/logout", order("")));
  user.name = null;
  equal(await clock.run(outcomes([read, leaving])), [200, 200]);
});

test("an owner that throws counts as nobody, and one that writes does not recurse", async () => {
  let fetch;
  const signedOut = () => {
    fetch?.("/whoami", order("")).catch(() => {});
    throw new TypeError("no session");
  };
  ({ fetch } = await signedIn(null, () => signedOut));
  server.answer(({ path }) =>
    path === "/login" && server.paths.indexOf(path) === server.paths.length - 1 ? 429 : 200,
  );
  equal((await clock.run(fetch("/login", order("ann")))).status, 200);
});
