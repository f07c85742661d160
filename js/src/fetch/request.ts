import type { Owner } from "../call/call.js";
import { type Attempt, Call, type Outcome } from "../call/call.js";
import {
  CROSS_ORIGIN,
  FORCED_CACHE,
  HELD,
  KEYED,
  MAX_TEXT_BYTES,
  NETWORK_ERROR,
  ONE_SHOT,
  OVERSIZE,
  REDIRECTED,
  THREW,
  UNCACHED,
  WRITE,
} from "../call/constants.js";
import type { FetchCall } from "../call/fetch-call.js";
import { check, KEY, refuse } from "../call/options.js";
import type { GovernedInit } from "../call/types.js";
import { type Arguments, readArguments } from "./arguments.js";
import { Delivery } from "./delivery.js";
import { fieldsOf } from "./fields.js";
import { addIdempotencyKey, flagsOf, variantOf } from "./kind.js";
import { takeKeepalive } from "./page.js";
import { cancelBody, fitsSharing, watch } from "./response.js";
import { baseUrl, resolve } from "./url.js";

/** Leaves room in the core's input for keys and fields, at up to three bytes a character. */
const MAX_URL_LENGTH = MAX_TEXT_BYTES / 8;

/** A call to `fetch`. */
export class RequestCall extends Call implements FetchCall {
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
  #delivery?: Delivery;
  /** In Node, a Request's signal stops following the caller's once the Request is collected. */
  readonly given: unknown;

  constructor(host: Owner, input: RequestInfo | URL, init?: GovernedInit) {
    const args = readArguments(input, init);
    super(host, args.options, 0);
    this.#arguments = args;
    this.given = input;
    const request = typeof args.input === "string" ? undefined : args.input;
    // A wrapped fetch may give meaning to a relative URL where there is no page.
    this.#href = resolve(
      request?.url ?? (args.input as string),
      this.#base ?? (host.options.fetch && "http://localhost"),
    );
    this.url = /^(data|blob):/.test(this.#href) ? "" : this.#href;
    this.method = `${(request ?? args.init).method ?? "GET"}`.toUpperCase();
    if (host.options.scope) {
      const scope = host.options.scope(new URL(this.#href));
      check("the result of scope", scope, KEY);
      this.scope = scope || " ";
    }
    this.retryAs(host.options.retry);

    const { method } = this;
    this.flags = flagsOf(method, args, host.holdsWrites);
    if (this.flags & KEYED) addIdempotencyKey(args);
    if (args.options.share && this.url && !(this.flags & WRITE)) this.variant = variantOf(method, args);
    const length = this.url.length + this.variant.length + method.length;
    if (length > MAX_URL_LENGTH) refuse("the length of the URL", `at most ${MAX_URL_LENGTH}`, length);
    if (method.includes("\n")) refuse("method", "a token", method);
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
        if ((value as Error)?.name === "TypeError" && this.url && (this.flags & ONE_SHOT || this.copy())) {
          outcome.status = NETWORK_ERROR;
          if (globalThis.location && !this.url.startsWith(`${location.origin}/`)) outcome.facts = CROSS_ORIGIN;
        }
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
    this.host.unwatch(this);
    // Others may be reading copies of this body, which an abort of the one request would break.
    if (this.shared) this.attempt = undefined;
    if (status >= 0) {
      this.#delivery = new Delivery(this, value as Response);
      watch(value as Response, this.#delivery);
    }
    super.deliver();
  }

  override unfollow() {
    if ((this.failure || !this.#delivery?.abortable) && !this.host.calls.has(this)) super.unfollow();
  }

  override discard() {
    const { outcome } = this;
    if (outcome && outcome.status >= 0) cancelBody(outcome.value as Response);
    if (this.shared) this.attempt = undefined;
    super.discard();
  }
}
