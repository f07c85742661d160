// Runs the examples for Node against mocks of their APIs.
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { afterAll, beforeEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { github, governor as githubGovernor } from "./examples/with-octokit";

let answer;
let requests;
const server = createServer((request, response) => answer(response, ++requests, request));
await once(server.listen(0, "127.0.0.1"), "listening");
const baseUrl = `http://127.0.0.1:${server.address().port}`;
beforeEach(() => {
  requests = 0;
});
afterAll(() => server.close().closeAllConnections());

for (const vendor of ["OPENAI", "ANTHROPIC"]) {
  vi.stubEnv(`${vendor}_BASE_URL`, baseUrl);
  vi.stubEnv(`${vendor}_API_KEY`, vendor);
}
await githubGovernor.ready; // First, since importing the SDKs could use up its 10 s on a cold machine.
const { anthropic, openai, governor } = await import("./examples/with-llms");
await governor.ready;

const reply = (response, status, body, headers) =>
  response.writeHead(status, { "Content-Type": "application/json", ...headers }).end(JSON.stringify(body));
const prompt = { model: "m", max_tokens: 1, messages: [{ role: "user", content: "Hi" }] };

describe.each([
  ["OpenAI", 429, (more) => openai.chat.completions.create({ ...prompt, ...more })],
  ["Anthropic", 529, (more) => anthropic.messages.create({ ...prompt, ...more })],
])("%s", (_, refusal, ask) => {
  test("no more than five streams are open", async () => {
    let [open, most] = [0, 0];
    answer = (response) => {
      most = Math.max(most, ++open);
      const event = 'event: message_delta\ndata: {"type":"message_delta"}\n\n';
      response.writeHead(200, { "Content-Type": "text/event-stream" }).write(event);
      setTimeout(() => {
        open--;
        response.end(event);
      }, 50);
    };
    const count = async () => {
      let events = 0;
      for await (const _ of await ask({ stream: true })) events++;
      return events;
    };
    expect(await Promise.all(Array.from({ length: 20 }, count))).toEqual(Array(20).fill(2));
    expect(most).toBeLessThanOrEqual(5);
  });

  test("a refused prompt is sent again", async () => {
    answer = async (response, n, request) => reply(response, n === 1 ? refusal : 200, await json(request));
    expect(await ask()).toMatchObject(prompt);
    expect(requests).toBe(2);
  });

  test("the SDK adds no retries", async () => {
    answer = (response) => reply(response, 500, {});
    await expect(ask()).rejects.toMatchObject({ status: 500 });
    expect(requests).toBe(1);
  });
});

test("a prompt that costs more tokens than are left waits, while a small one goes", async () => {
  const quota = {
    "X-RateLimit-Limit-Tokens": 10_000,
    "X-RateLimit-Remaining-Tokens": 1000,
    "X-RateLimit-Reset-Tokens": "100s",
  };
  answer = (response) => reply(response, 200, {}, quota);
  const client = openai.withOptions({ apiKey: "nearly spent" });
  const ask = (content, signal) =>
    client.chat.completions.create({ ...prompt, messages: [{ role: "user", content }] }, { signal });
  await ask("Hi");
  await ask("Hi");

  let call;
  const stop = new AbortController();
  onTestFinished(governor.trace((_, traced) => (call = traced)));
  const long = ask("word ".repeat(7500), stop.signal);
  await vi.waitUntil(() => call?.reason() === "quota", 30_000);
  stop.abort();
  await expect(long).rejects.toThrow("aborted");
  expect(requests).toBe(2);
});

describe("Octokit", () => {
  test("a write that meets a secondary limit goes again after the wait", async () => {
    const times = [];
    answer = async (response, n, request) => {
      times.push(performance.now());
      if (n === 1) reply(response, 403, { message: "You have exceeded a secondary rate limit" }, { "Retry-After": 1 });
      else reply(response, 201, { ...(await json(request)), as: request.headers.authorization });
    };
    const { data } = await github("t").request("POST /repos/o/r/issues", { baseUrl, title: "A" });
    expect([data, requests]).toEqual([{ title: "A", as: "token t" }, 2]);
    expect(times[1] - times[0]).toBeGreaterThan(990);
  });

  test("a 403 that is no limit is not retried", async () => {
    answer = (response) => reply(response, 403, { message: "Resource not accessible by integration" });
    await expect(github("t").request("GET /user", { baseUrl })).rejects.toMatchObject({ status: 403 });
    expect(requests).toBe(1);
  });

  test("a spent hourly quota is sat out", async () => {
    const quota = { "X-RateLimit-Remaining": 0, "X-RateLimit-Reset": Math.ceil(Date.now() / 1000) + 3000 };
    answer = (response) => reply(response, 403, { message: "API rate limit exceeded" }, quota);
    const stop = new AbortController();
    const call = github("t").request("GET /orgs/o", { baseUrl, request: { signal: stop.signal } });
    await vi.waitUntil(() => githubGovernor.snapshot().scopes[0].pauseMs > 2_000_000, 30_000);
    stop.abort();
    await expect(call).rejects.toMatchObject({ name: "AbortError" });
    expect(requests).toBe(1);
  });
});
