// Runs one job, described on standard input, and prints how it went.
import { readFileSync } from "node:fs";
import Anthropic from "@anthropic-ai/sdk";
import { Octokit } from "@octokit/core";
import { throttling } from "@octokit/plugin-throttling";
import OpenAI from "openai";
import PQueue from "p-queue";
import { createGovernor } from "../../../js/dist/index.js";

const { api, client, url, calls, priced } = JSON.parse(readFileSync(0, "utf8"));
const governed = client === "flyball";
const cost = ({ body }) => (body ? JSON.parse(body).messages[0].content.length / 4 : 0);
const governor = governed && createGovernor(priced ? { cost } : {});
const options = {
  apiKey: "key",
  baseURL: url,
  ...(governed ? { fetch: governor.fetch } : client === "tuned" && { maxRetries: 5 }),
};

const streaming = (resource) => async (call) => {
  const messages = [{ role: "user", content: "word".repeat(call.Input) }];
  for await (const _ of await resource.create({ model: "mock", max_tokens: call.Output, messages, stream: true }));
};

const apis = {
  openai: () => streaming(new OpenAI(options).chat.completions),
  anthropic: () => streaming(new Anthropic(options).messages),
  github() {
    const throttle = { onRateLimit: () => true, onSecondaryRateLimit: () => true };
    const octokit = governed
      ? new Octokit({ auth: "key", baseUrl: url, request: { fetch: governor.fetch } })
      : new (Octokit.plugin(throttling))({ auth: "key", baseUrl: url, throttle });
    return (_, number) => octokit.request("GET /repos/a/b/issues/{number}", { number });
  },
};

const send = apis[api]();
const queue = new PQueue({ concurrency: client === "tuned" ? 20 : 6 });
const began = performance.now();
const settled = await Promise.allSettled(
  calls.map((...call) => (governed ? send(...call) : queue.add(() => send(...call)))),
);
const Done = settled.filter(({ status }) => status === "fulfilled").length;
process.stdout.write(JSON.stringify({ Done, Seconds: (performance.now() - began) / 1000 }), () => process.exit());
