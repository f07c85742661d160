// The page's end of a scripted server. Requests really cross a socket; the case decides the answers.
import { changed, clock, real, until } from "./clock.js";

/** An answer that leaves the request waiting for `reply`, `begin` or `drop`. */
export const HOLD = Symbol("hold");

/** A 429 that states a wait. */
export const refusal = (seconds, headers) => ({ status: 429, headers: { "Retry-After": seconds, ...headers } });

/** The requests to all of this page's servers. */
export const seen = [];

export async function createOrigin({ h2 } = {}) {
  const { fetch } = real;
  return (await fetch(new URL(h2 ? "/origins?h2" : "/origins", import.meta.url), { method: "POST" })).json();
}

/** A request as the server saw it: `method`, `path`, `headers`, `bytes`, `text`, `size`, `at`, `gone`. */
class Exchange {
  #server;
  #commands = Promise.resolve();
  held = false;
  ended = false;
  gone = false;

  constructor(server, { body = "", ...facts }) {
    this.#server = server;
    Object.assign(this, facts, { at: clock.now(), bytes: Uint8Array.from(atob(body), (c) => c.charCodeAt(0)) });
    this.url = server.origin + this.path;
    this.text = new TextDecoder().decode(this.bytes);
  }

  /** Answers with a status, or `{ status, headers, body, filler, core, more, drop }`. The body defaults to the path. */
  reply(answer = 200) {
    const {
      status = 200,
      headers = {},
      body = this.path,
      ...rest
    } = typeof answer === "number" ? { status: answer } : answer;
    const fields = {
      "Cache-Control": "no-store",
      "Content-Type": "application/json",
      Date: new Date(clock.date()).toUTCString(),
      ...this.#server.headers,
      ...headers,
    };
    // An array repeats a field, and null leaves it out.
    const pairs = Object.entries(fields).flatMap(([name, values]) => [values ?? []].flat().map((v) => [name, `${v}`]));
    this.held = false;
    this.status = status;
    this.#send({ status, headers: pairs, body, ...rest });
  }

  /** Sends the headers and the start of a body. */
  begin(body = '{"half":', answer = {}) {
    this.reply({ ...answer, body, more: true });
  }

  end(body = "true}") {
    this.#send({ body });
  }

  drop() {
    this.reply({ drop: true });
  }

  #send(command) {
    const { fetch } = real;
    const body = JSON.stringify({ id: this.id, ...command });
    this.ended = !command.more;
    this.#commands = this.#commands.then(() => fetch(this.#server.control, { method: "POST", body }));
  }
}

class Server {
  requests = [];
  preflights = [];
  /** Fields of every answer. */
  headers = {};
  /** The most requests that were open at once. */
  peak = 0;
  #handler = () => 200;

  async connect({ url, control }) {
    const { fetch } = real;
    Object.assign(this, { origin: url, control });
    this.#listen((await fetch(control)).body.pipeThrough(new TextDecoderStream()).getReader());
    return this;
  }

  /** Sets how requests are answered: `handler(request, index)` returns what `reply` takes, or HOLD. */
  answer(handler) {
    this.#handler = handler;
  }

  /** Gives these answers in turn from now on, and then repeats the last. */
  script(...answers) {
    this.answer(() => (answers.length > 1 ? answers.shift() : answers[0]));
  }

  /** Answers every held request, and all later ones, with 200. */
  release() {
    this.script(200);
    for (const request of this.requests) if (request.held) request.reply();
  }

  /** Waits for the request with this path, or for the nth, counting from 1. */
  received(which) {
    return until(() =>
      typeof which === "number" ? this.requests[which - 1] : this.requests.find((r) => r.path === which),
    );
  }

  get paths() {
    return this.requests.map((request) => request.path);
  }

  get bodies() {
    return this.requests.map((request) => request.text);
  }

  async #listen(reader) {
    let buffer = "";
    for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
      const lines = (buffer + chunk.value).split("\n");
      buffer = lines.pop();
      for (const line of lines) if (line) this.#handle(JSON.parse(line));
      changed();
    }
  }

  #handle(event) {
    if (event.gone) {
      Object.assign(this.requests.find(({ id }) => id === event.id) ?? {}, { gone: true, held: false, ended: true });
      return;
    }
    const request = new Exchange(this, event);
    if (request.headers["access-control-request-method"]) {
      this.preflights.push(request);
      request.reply({
        status: 204,
        body: "",
        headers: { "Access-Control-Allow-Methods": "*", "Access-Control-Allow-Headers": "*" },
      });
      return;
    }
    this.requests.push(request);
    seen.push(request);
    this.peak = Math.max(this.peak, this.requests.filter(({ ended }) => !ended).length);
    const answer = this.#handler(request, this.requests.length - 1);
    if (answer === HOLD) request.held = true;
    else request.reply(answer);
  }
}

/** The page's own origin. */
export const server = new Server();

/** Starts a server on another origin. It allows CORS, and shows its headers unless told to hide them. */
export async function otherServer({ h2 = false, hidden = false } = {}) {
  const other = await new Server().connect(await createOrigin({ h2 }));
  other.headers["Access-Control-Allow-Origin"] = "*";
  if (!hidden) other.headers["Access-Control-Expose-Headers"] = "*";
  return other;
}
