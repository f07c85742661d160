import { type Arguments, readArguments } from "./arguments.js";
import { type Attempt, Call, type Outcome, RELEASED } from "./call.js";
import {
  COLLAPSIBLE,
  CROSS_ORIGIN,
  DELIVERED,
  FORCED_CACHE,
  HELD,
  KEYED,
  LIGHT,
  MAX_TEXT_BYTES,
  NETWORK_ERROR,
  ONE_SHOT,
  ORDERED,
  OVERSIZE,
  REDIRECTED,
  THREW,
  UNCACHED,
  WRITE,
} from "./constants.js";
import { defer, undefer } from "./defer.js";
import { fieldsOf } from "./fields.js";
import type { Host } from "./host.js";
import { check, KEY, refuse } from "./options.js";
import { KEEPALIVE_BYTES, takeKeepalive } from "./page.js";
import { cancelBody, fitsSharing, watch } from "./response.js";
import type { GovernedInit } from "./types.js";

/** Leaves room in the core's input for keys and fields, at up to three bytes a character. */
const MAX_URL_LENGTH = MAX_TEXT_BYTES / 8;

const IDEMPOTENCY_KEY = "idempotency-key";

/** A body that is unread, or taken as a stream, can be aborted for as long as the app can still reach it. */
const unreachable = /* @__PURE__ */ new FinalizationRegistry<RequestCall>((call) => call.dropReader());

const baseUrl = (): string | undefined => globalThis.document?.baseURI ?? globalThis.location?.href;

/** `crypto.randomUUID` is missing on plain-http origins. */
const randomKey = () =>
  Array.from(crypto.getRandomValues(new Uint32Array(4)), (n) => n.toString(16).padStart(8, "0")).join("");

/** A call to `fetch`. */
export class RequestCall extends Call {
  declare readonly options: GovernedInit;
  /** Runs before each attempt of a held call. It may add headers, or throw to stop the attempt. */
  prepare?: () => Promise<HeadersInit | undefined>;
  /** Its response has been copied for other calls. */
  shared = false;
  /** It survives the page: it was sent with `keepalive`, or the outbox has stored it. */
  kept = false;
  /** Dropped at delivery, so that a lingering call holds no body. */
  #arguments?: Arguments;
  readonly #href: string;
  readonly #base = baseUrl();
  #reads = 0;
  /** The response, until it is read or a task has passed. */
  #unread?: Response;
  /** How many responses and streams that the app may still hold could be reading its body. */
  #readers = 0;

  constructor(host: Host, input: RequestInfo | URL, given?: GovernedInit) {
    const args = readArguments(input, given);
    super(host, args.options, 0);
    this.#arguments = args;
    const { options, init } = args;
    const request = args.input instanceof Request ? args.input : undefined;
    const source = request ?? init;
    // A wrapped fetch may give meaning to a relative URL where there is no page.
    const url = new URL(
      request?.url ?? (args.input as string),
      this.#base ?? (host.options.fetch && "http://localhost"),
    );
    this.#href = url.href;
    this.url = this.#href.startsWith("http") ? this.#href : "";
    this.method = `${source.method ?? "GET"}`.toUpperCase();
    if (host.options.scope) {
      const scope = host.options.scope(url);
      check("the result of scope", scope, KEY);
      this.scope = scope || " ";
    }
    this.retryAs(host.options.retry);

    const { method } = this;
    const key = options.idempotencyKey || options.durable;
    if (key) {
      // A Request's headers are its own copy already. The value is a structured-field string.
      if (!request) init.headers ??= new Headers();
      const headers = source.headers as Headers;
      if (key !== true || !headers.has(IDEMPOTENCY_KEY))
        headers.set(IDEMPOTENCY_KEY, JSON.stringify(key === true ? randomKey() : key));
      this.flags |= KEYED;
    }
    if (args.oneShot) this.flags |= ONE_SHOT;
    if (!options.readOnly && !/^(GET|HEAD|OPTIONS|QUERY)$/.test(method)) {
      this.flags |= WRITE;
      if (/^(PUT|PATCH|DELETE)$/.test(method)) this.flags |= ORDERED;
      if (options.collapse ?? method !== "PATCH") this.flags |= COLLAPSIBLE;
      if (args.size <= KEEPALIVE_BYTES) this.flags |= LIGHT;
      const ordered = this.flags & ORDERED || (options.latest ?? options.serial) !== undefined;
      if (options.durable || (ordered && host.holdsWrites)) this.flags |= HELD;
      if (request && !args.oneShot && options.latest !== undefined) this.#measure(args, request);
    } else if (options.durable) {
      refuse("durable", "left out for a read", true);
    } else if (options.share && (request ? /^(GET|HEAD)$/.test(method) : init.body == null)) {
      const { credentials, mode, cache, redirect, integrity, referrer } = source;
      this.variant = JSON.stringify([
        [...((source.headers as Headers) ?? [])],
        credentials,
        mode,
        cache,
        redirect,
        integrity,
        referrer,
      ]);
    }
    const length = this.url.length + this.variant.length + method.length;
    if (length > MAX_URL_LENGTH) refuse("the length of the URL", `at most ${MAX_URL_LENGTH}`, length);
    if (method.includes("\n")) refuse("method", "a token", method);
  }

  /** Finds the size of a save whose body does not tell it, in case it has to leave with `keepalive`. */
  #measure(args: Arguments, request: Request) {
    if (Number.isNaN(args.size))
      request
        .clone()
        .blob()
        .then(
          (blob) => {
            args.size = blob.size;
          },
          () => {},
        );
  }

  /** The body's size in bytes, or NaN. */
  get size(): number {
    return this.#arguments?.size ?? NaN;
  }

  /** The body as the caller gave it, if that cannot change. */
  get body(): BodyInit | null | undefined {
    return this.#arguments?.init.body;
  }

  /** A copy of the request as it will be sent, with no signal. */
  copy(): Request {
    const { input, init } = this.#arguments as Arguments;
    return new Request(input instanceof Request ? input.clone() : this.#href, init);
  }

  /** Lets a held call go. */
  proceed(prepare: RequestCall["prepare"]): void {
    this.prepare = prepare;
    this.flags &= ~HELD;
    this.host.engine.proceed(this);
    this.host.step();
  }

  protected send(attempt: Attempt, budgetMs: number) {
    const { prepare } = this;
    return prepare
      ? prepare().then((headers) => this.#fetch(attempt, budgetMs, headers))
      : this.#fetch(attempt, budgetMs);
  }

  #fetch(attempt: Attempt, budgetMs: number, added?: HeadersInit) {
    const { host, options, flags } = this;
    const args = this.#arguments as Arguments;
    let { input } = args;
    const init = { ...args.init, signal: attempt.signal };
    if (input instanceof Request) input = flags & ONE_SHOT ? input : input.clone();
    else if (this.#base !== baseUrl()) input = this.#href;

    const announce = options.announce ?? host.options.announce;
    if (added || announce) {
      const headers = new Headers(init.headers ?? (input as Request).headers);
      new Headers(added).forEach((value, name) => void headers.set(name, value));
      const members = [
        options.priority === "low" && "priority=low",
        budgetMs && `budget=${Math.ceil(budgetMs)}`,
      ].filter(Boolean);
      if (announce && members.length) headers.set("backpressure", members.join(", "));
      init.headers = headers;
    }
    // A retry goes without keepalive, because the page's own beacons may have been what refused the first try.
    const giveBack = flags & WRITE && this.attempts === 1 && takeKeepalive(this);
    if (giveBack) init.keepalive = true;
    const send = host.fetch;
    const sent = send(input, init);
    if (giveBack) sent.then(giveBack, giveBack);
    return sent;
  }

  protected ended(attempt: Attempt, value: unknown, threw: boolean) {
    const response = value as Response;
    if (attempt !== this.attempt) {
      if (!threw) cancelBody(response);
      return;
    }
    const outcome: Outcome = { status: THREW, facts: 0, value, fields: "" };
    try {
      if (threw) {
        // Fetch rejects bad arguments with a TypeError too. Those are final, and copying them throws.
        if ((value as Error)?.name === "TypeError" && this.url && (this.flags & ONE_SHOT || this.copy()))
          outcome.status = NETWORK_ERROR;
        return this.report(outcome);
      }
      outcome.fields = fieldsOf(response.headers);
      outcome.status = response.status;
    } catch (error) {
      if (!threw) outcome.value = error;
      return this.report(outcome);
    }
    if (outcome.status > 399 || outcome.fields) outcome.facts = this.#factsOf(response);
    if (!this.variant || !this.host.engine.followed(this)) return this.report(outcome, response);
    const report = (fits: unknown) => {
      if (fits !== true) outcome.facts |= OVERSIZE;
      if (attempt === this.attempt) this.report(outcome, response);
    };
    fitsSharing(response).then(report, report);
  }

  #factsOf(response: Response): number {
    const { input, init } = this.#arguments as Arguments;
    const cache = init.cache ?? (input as Request).cache;
    return (
      (response.redirected ? REDIRECTED : 0) |
      (response.type === "cors" ? CROSS_ORIGIN : 0) |
      (cache === "force-cache" || cache === "only-if-cached" ? FORCED_CACHE : 0) |
      (!/^(GET|HEAD)$/.test(this.method) || /^no-|reload/.test(cache) ? UNCACHED : 0)
    );
  }

  /** Takes a copy of another call's outcome, to be delivered as its own. */
  share(source: RequestCall): void {
    source.shared = true;
    const { status, value } = source.outcome as Outcome;
    this.outcome = { status, facts: 0, fields: "", value };
    try {
      if (status >= 0) this.outcome.value = (value as Response).clone();
    } catch (error) {
      // The app's retry classifier has used the body.
      Object.assign(this.outcome, { status: THREW, value: error });
    }
  }

  override deliver() {
    const { status, value } = this.outcome as Outcome;
    this.#arguments = this.prepare = undefined;
    this.host.writes.unwatch(this);
    // Others may be reading copies of this body, which an abort of the one request would break.
    if (this.shared) this.attempt = undefined;
    if (status >= 0) {
      this.#unread = watch(value as Response, this);
      defer(this);
    }
    super.deliver();
  }

  /** Holds the slot while the body is being read. */
  read(native: () => Promise<unknown>): Promise<unknown> {
    return new Promise((resolve, reject) => {
      if (this.failure) throw this.failure[0];
      const reading = native();
      const earlier = this.reject;
      this.reject = (reason) => {
        earlier?.(reason);
        reject(reason);
      };
      this.#reads++;
      undefer(this);
      const end = (settle: (value: unknown) => void) => (value: unknown) => {
        // Releasing first lets a rejection that the engine has already decided on win.
        if (!--this.#reads) {
          this.#readers = 0;
          this.#release(true);
          this.reject = undefined;
        }
        settle(value);
      };
      reading.then(end(resolve), end(reject));
    });
  }

  /** No read began within a task of delivery. */
  nextTask(): void {
    this.#release(false);
  }

  /** The app has taken the body as a stream, whose end cannot be seen from here. */
  stream(body: object | null): void {
    if (body) this.#addReader(body);
    this.#release(false);
  }

  #release(bodyDone: boolean): void {
    const response = this.#unread;
    this.#unread = undefined;
    if (!bodyDone && response) this.#addReader(response);
    if (!bodyDone && (this.#reads || this.phase !== DELIVERED)) return;
    this.enter(RELEASED);
    this.host.engine.release(this, bodyDone);
    this.host.step();
    this.unfollow();
  }

  #addReader(reader: object): void {
    if (!this.options.signal) return;
    this.#readers++;
    unreachable.register(reader, this);
  }

  dropReader(): void {
    this.#readers--;
    this.unfollow();
  }

  override unfollow() {
    if ((this.failure || (this.#readers <= 0 && !this.#unread && !this.#reads)) && !this.host.calls.has(this))
      super.unfollow();
  }

  override discard() {
    const { outcome } = this;
    if (outcome && outcome.status >= 0) cancelBody(outcome.value as Response);
    if (this.shared) this.attempt = undefined;
    super.discard();
  }
}
