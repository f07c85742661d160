import { bindSearch, SearchError } from "flyball";
import {
  clock,
  equal,
  govern,
  governors,
  HOLD,
  idle,
  logged,
  matches,
  ok,
  refusal,
  sent,
  sentPaths,
  sentTimes,
  server,
  sleep,
  test,
  until,
} from "../kit/index.js";

/** A bound text box, and the list of what its callbacks were told. */
async function searchBox(options) {
  if (!governors.length) clock.freeze();
  server.answer(({ path }) => ({ body: JSON.stringify(decodeURIComponent(path)) }));
  const input = document.body.appendChild(document.createElement("input"));
  const told = [];
  const errors = [];
  const unbind = bindSearch(input, {
    governor: governors[0] ?? (await govern()),
    url: (query) => `/search?q=${encodeURIComponent(query)}`,
    onResult: (result, query) => told.push(`${query}: ${result}`),
    onClear: () => told.push("cleared"),
    onError: (error, query) => errors.push({ error, query }),
    ...options,
  });
  const type = (value, isComposing = false, data = value) => {
    input.value = value;
    input.dispatchEvent(new InputEvent("input", { isComposing, data }));
  };
  const enter = (init) => input.dispatchEvent(new KeyboardEvent("keydown", { key: "Enter", ...init }));
  const fire = (name) => input.dispatchEvent(new (name.startsWith("composition") ? CompositionEvent : Event)(name));
  return { type, enter, fire, told, errors, unbind };
}

test("typing shows the newest result alone", async () => {
  const begun = [];
  const { type, told, errors } = await searchBox({ onSearch: (query) => begun.push(query) });
  for (const value of ["s", "sã", "são &"]) {
    type(value);
    await clock.advance(60);
  }
  await clock.advance(2000);
  await until(() => told.length);
  equal([told, errors, sent.length, begun.at(-1)], [["são &: /search?q=são &"], [], 1, "são &"]);
});

test("a result that is being parsed when the next key comes is not shown", async () => {
  const parse = async (response) => {
    const result = await response.json();
    parsed++;
    await sleep(100);
    return result;
  };
  let parsed = 0;
  const { type, told } = await searchBox({ parse, init: { debounce: 0 } });
  type("a");
  await until(() => parsed === 1);
  type("ab");
  await until(() => parsed === 2);
  await clock.advance(200);
  equal(told, ["ab: /search?q=ab"]);
});

for (const order of ["before", "after"]) {
  test(`nothing is sent for a reading, whose last input comes ${order} its end`, async () => {
    const { type, enter, fire, told } = await searchBox();
    enter({ key: "Process", code: "KeyT" });
    fire("compositionstart");
    for (const value of ["t", "と", "とうきょう", "東京"]) {
      type(value, true);
      await clock.advance(2000);
    }
    enter({ isComposing: true });
    await idle();
    equal(sent.length, 0);
    fire("compositionend");
    if (order === "after") type("東京");
    await clock.advance(2000);
    await until(() => told.length);
    equal([told, sent.length], [["東京: /search?q=東京"], 1]);
  });
}

test("letters that turn out to begin a reading are withdrawn, and the text before them is searched for", async () => {
  const { type, fire, told } = await searchBox();
  type("jr ");
  fire("compositionstart");
  for (const reading of ["s", "sh", "し"]) type(`jr ${reading}`, true, reading);
  await clock.advance(2000);
  await until(() => told.length);
  equal([told, sent.length], [["jr: /search?q=jr"], 1]);
});

test("the Enter that commits a composition does not end the debounce", async () => {
  const { type, enter, fire } = await searchBox({ init: { debounce: 60_000 } });
  fire("compositionstart");
  type("서울", true);
  enter({ isComposing: true });
  fire("compositionend");
  enter({ keyCode: 229 }); // as Safari orders them
  await clock.advance(1000);
  equal(sent.length, 0);
  enter({ keyCode: 13 });
  await server.received(1);
});

test("Enter sends without waiting", async () => {
  const { type, enter, told } = await searchBox({ init: { debounce: 60_000 } });
  type("oslo");
  enter();
  await until(() => told.length);
  equal(sentTimes(), [0]);
});

test("emptying the box cancels, and nothing is delivered", async () => {
  const { type, told, errors } = await searchBox({ init: { debounce: 0 } });
  server.script(HOLD);
  type("ab");
  const request = await server.received(1);
  type("");
  await until(() => request.gone);
  await clock.advance(2000);
  equal([told, errors, sent.length], [["cleared"], [], 1]);
});

test("errors are reported, and the box goes on", async () => {
  const { type, enter, told, errors } = await searchBox({ init: { debounce: 0 } });
  server.script({ status: 400, body: "too long" }, { body: "not json" }, { body: '"found"' });
  type("a");
  await until(() => errors.length === 1);
  ok(errors[0].error instanceof SearchError);
  equal(
    [errors[0].query, errors[0].error.response.status, await errors[0].error.response.text()],
    ["a", 400, "too long"],
  );
  type("ab");
  await until(() => errors.length === 2);
  equal(errors[1].error.name, "SyntaxError");
  enter(); // tries the failed query again
  await until(() => told.length);
  equal(told, ["ab: found"]);
});

test("a failure goes to the console by default, and a callback that throws does not end the box", async () => {
  const results = [];
  const onResult = (result) => {
    if (results.push(result) === 1) throw new Error("a bug");
  };
  const { type } = await searchBox({ onError: undefined, onResult, init: { debounce: 0 } });
  server.script(404, { body: "1" }, { body: "2" });
  type("a");
  await until(() => logged.errors.length === 1);
  type("ab");
  await until(() => logged.uncaught.length === 1);
  type("abc");
  await until(() => results.length === 2);
  matches(logged.errors.pop(), /404/);
  matches(logged.uncaught.pop(), /a bug/);
});

test("a refusal is waited out", async () => {
  const { type, told, errors } = await searchBox();
  server.script(refusal(2), { body: '"found"' });
  type("a");
  await clock.advance(5000);
  await until(() => told.length);
  equal([told, errors], [["a: found"], []]);
});

test("warm learns the level on focus, so the first key goes at once", async () => {
  const { type, fire } = await searchBox({ warm: "/healthz" });
  server.script({ body: "1", headers: { Backpressure: "level=0" } });
  equal(sent.length, 0);
  fire("focus");
  await server.received("/healthz");
  await clock.advance(500);
  type("a");
  await idle();
  equal(sentPaths(), ["/healthz", "/search?q=a"]);
});

test("two boxes do not supersede each other, and unbinding ends one", async () => {
  const [a, b, c] = [await searchBox(), await searchBox(), await searchBox()];
  for (const box of [a, b, c]) box.type("x");
  c.unbind();
  c.type("y");
  await clock.advance(2000);
  await until(() => a.told.length && b.told.length);
  equal([sent.length, c.told, c.errors], [2, [], []]);
});
