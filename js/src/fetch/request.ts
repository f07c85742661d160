import { type Attempt, canTrack, parentOf } from "../call/attempt.js";
import { Call, type CallHost, cancelBody } from "../call/call.js";
import { now } from "../call/clock.js";
import * as C from "../call/constants.js";
import { rejection } from "../call/errors.js";
import type { Arguments, EntryHooks, FetchCall, OutboxHost } from "../call/fetch-call.js";
import { COST, check, KEY, refuse } from "../call/options.js";
import { inBrowser } from "../call/platform.js";
import type { GovernedInit } from "../call/types.js";
import type { Outcome } from "../call/verdict.js";
import { readArguments } from "./arguments.js";
import { Delivery } from "./delivery.js";
import { bodyField, fieldsOf, mayTellInBody } from "./fields.js";
import { copyHeaders, credentialOf } from "./headers.js";
import { addIdempotencyKey, flagsOf, variantOf } from "./kind.js";
import { type Owned, ownerOf } from "./owner.js";
import { takeKeepalive, urgency } from "./page.js";
import { fitsSharing, watch } from "./response.js";
import { baseUrl, resolve } from "./url.js";

/** Leaves room in the core's input for keys and fields, at up to three bytes a character. */
const MAX_URL_LENGTH = C.MAX_TEXT_BYTES / 8;

const NO_ROOM_MS = 200;

/** The request of this governor's whose attempt is making a new call. */
export function parentRequest(host: CallHost, signal: AbortSignal | null | undefined): RequestCall | undefined {
  const parent = parentOf(signal);
  return parent instanceof RequestCall && parent.host === host ? parent : undefined;
}

/** A call to `fetch`. */
export class RequestCall extends Call implements FetchCall {
  declare readonly options: GovernedInit;
  declare readonly host: OutboxHost;
  entryHooks?: EntryHooks;
  /** Its response has been copied for other calls. */
  shared = false;
  kept = false;
  args?: Arguments;
  /** Whose write it is, where the app has said how to tell. */
  #owner?: Owned;
  #aside?: Outcome;
  readonly #href: string;
  readonly #base = baseUrl();
  #delivery?: Delivery;
  /** In Node, a Request's signal stops following the caller's once the Request is collected. */
  readonly given: unknown;

  constructor(host: OutboxHost, input: RequestInfo | URL, init?: GovernedInit) {
    const args = readArguments(input, init);
    super(host, args.options, 0);
    this.args = args;
    this.given = input;
    const request = typeof args.input === "string" ? undefined : args.input;
    // A wrapped fetch may give meaning to a relative URL where there is no page.
    this.#href = resolve(
      request?.url ?? (args.input as string),
      this.#base ?? (host.options.fetch && "http://localhost"),
    );
    this.url = /^(data|blob):/.test(this.#href) ? "" : this.#href;
    this.method = `${(request ?? args.init).method ?? "GET"}`.toUpperCase();
    const { method } = this;
    const { scope, cost, fetch, concurrency } = host.options;
    const given = (request ?? args.init).headers as Headers | undefined;
    this.credential = credentialOf(given);
    this.cost = args.options.cost ?? 0;
    if (scope || cost) {
      const url = new URL(this.#href);
      const headers = given ?? new Headers();
      if (scope) {
        const name = scope(url, { method, headers });
        check("the result of scope", name, KEY);
        this.scope = name || " ";
      }
      if (cost && args.options.cost === undefined) {
        this.cost = cost({ url, method, headers, body: init?.body });
        check("the result of cost", this.cost, COST);
      }
    }

    if (method === "PUT") this.range = given?.get("content-range") ?? "";
    this.flags = flagsOf(method, args) | (inBrowser() ? 0 : C.PRIVATE);
    this.retryAs(host.options.retry);
    if (parentRequest(host, args.options.signal)) this.flags |= C.NESTED;
    else if (fetch && !(concurrency && canTrack) && !init?.onUploadProgress) this.flags |= C.MAY_BE_NESTED;
    if (this.flags & C.KEYED) addIdempotencyKey(args);
    // Outside a browser, a wrapped fetch may add each caller's own credentials.
    const anyone = this.flags & C.PRIVATE && !this.credential && !scope && (fetch || host.fetch !== host.firstFetch);
    if (args.options.share && this.url && !(this.flags & C.WRITE) && !anyone)
      this.variant = variantOf(method, args, this.scope);
    const length = this.url.length + this.variant.length + this.credential.length + this.range.length + method.length;
    if (length > MAX_URL_LENGTH) refuse("the length of the URL", `at most ${MAX_URL_LENGTH}`, length);
    if (method.includes("\n")) refuse("method", "a token", method);
    if (this.flags & C.WRITE && !(this.flags & C.DURABLE)) this.#owner = ownerOf(host);
  }

  protected override get hurried() {
    return !!(this.flags & C.WRITE) && urgency() !== undefined;
  }

  copy(): Request {
    const { input, init } = this.args as Arguments;
    return new Request(input instanceof Request ? input.clone() : this.#href, init);
  }

  protected send(attempt: Attempt, budgetMs: number) {
    const giveBack = this.flags & C.WRITE && takeKeepalive(this);
    const fetch = (prepared?: RequestInit) => {
      if (!giveBack) return this.#fetch(attempt, budgetMs, prepared);
      // The page's own beacons may have left no room for it, which shows only as a prompt network error.
      return this.#fetch(attempt, budgetMs, { ...prepared, keepalive: true }).catch((error) => {
        if (!(this.flags & C.KEYED || /PUT|DELETE/.test(this.method)) || now() > this.sentAt + NO_ROOM_MS) throw error;
        attempt.signal.throwIfAborted();
        return this.#fetch(attempt, budgetMs, { ...prepared, keepalive: false });
      });
    };
    const sent = (this.entryHooks?.prepare() ?? (this.waited ? this.#checkOwner() : undefined))?.then(fetch) ?? fetch();
    if (giveBack) sent.then(giveBack, giveBack);
    return sent;
  }

  #checkOwner() {
    const was = this.#owner;
    return (
      was &&
      Promise.all([was, ownerOf(this.host)]).then(([before, after]) => {
        if (before !== after) throw rejection("owner-changed");
        return undefined;
      })
    );
  }

  #fetch(attempt: Attempt, budgetMs: number, prepared?: RequestInit) {
    const { host, options, flags } = this;
    const args = this.args as Arguments;
    let { input } = args;
    const init = { ...args.init, ...prepared, signal: attempt.signal };
    if (input instanceof Request) input = flags & C.ONE_SHOT ? input : input.clone();
    else if (this.#base !== baseUrl()) input = this.#href;

    if ((options.announce ?? host.options.announce) && (options.priority === "low" || budgetMs)) {
      const members = [options.priority === "low" && "priority=low", budgetMs && `budget=${Math.ceil(budgetMs)}`];
      init.headers = copyHeaders(init.headers ?? (input as Request).headers);
      init.headers.set("backpressure", members.filter(Boolean).join(", "));
    }
    const send = host.fetch;
    if (host.options.fetch) host.wrapped.add(this);
    return attempt.run(() => send(input, init), host.options.fetch && host.options.concurrency);
  }

  protected ended(attempt: Attempt, value: unknown, threw: boolean) {
    const response = value as Response;
    this.host.wrapped.delete(this);
    if (attempt !== this.attempt) {
      if (!threw) cancelBody(response);
      return;
    }
    const outcome: Outcome = { status: C.THREW, facts: 0, value, fields: "" };
    try {
      if (threw) {
        if ((value as Error)?.name === "TypeError") this.#blameNetwork(outcome);
        return this.report(outcome);
      }
      outcome.fields = fieldsOf(response.headers);
      outcome.status = response.status;
    } catch (error) {
      if (!threw) outcome.value = error;
      return this.report(outcome);
    }
    if (outcome.status > 399 || outcome.fields) outcome.facts = this.#factsOf(response);
    outcome.facts |= this.entryHooks?.factsOf(response) as number;
    const followed = this.variant && this.host.engine.followed(this);
    const telling = outcome.status > 399 && mayTellInBody(response);
    if (!followed && !telling) return this.report(outcome);
    const look = async () => {
      if (telling) outcome.fields += await bodyField(response).catch(() => "");
      if (this.variant && !(await fitsSharing(response).catch(() => false))) outcome.facts |= C.OVERSIZE;
      if (attempt === this.attempt) this.report(outcome);
    };
    look();
  }

  /** Fetch rejects with a TypeError for the request's own reasons too, which no retry would change. */
  #blameNetwork(outcome: Outcome) {
    const { input, init } = this.args as Arguments;
    // Copying bad arguments throws.
    const { cache, integrity, redirect, mode } =
      this.flags & C.ONE_SHOT ? (typeof input === "string" ? init : input) : this.copy();
    const foreign = inBrowser() && !this.url.startsWith(`${location.origin}/`);
    if (cache === "only-if-cached" || integrity || redirect === "error" || (foreign && mode === "same-origin")) return;
    if (!this.url.startsWith("http")) return;
    outcome.status = C.NETWORK_ERROR;
    if (foreign) outcome.facts = C.CROSS_ORIGIN;
  }

  #factsOf(response: Response): number {
    const { input, init } = this.args as Arguments;
    const cache = init.cache ?? (input as Request).cache;
    return (
      (response.redirected ? C.REDIRECTED : 0) |
      (response.type === "cors" ? C.CROSS_ORIGIN : 0) |
      (cache === "force-cache" || cache === "only-if-cached" ? C.FORCED_CACHE : 0) |
      (!/^(GET|HEAD)$/.test(this.method) || /^no-|reload/.test(cache) ? C.UNCACHED : 0)
    );
  }

  share(source: RequestCall): void {
    source.shared = true;
    const { status, value } = source.outcome as Outcome;
    const [own, theirs] = [this.#owner?.value, source.#owner?.value];
    this.outcome = { status, facts: 0, fields: "", value: status < 0 ? value : (value as Response).clone() };
    // Another user's write has replaced this one.
    if (own !== theirs && own !== undefined && theirs !== undefined) this.fail(rejection("owner-changed"));
  }

  swap(): void {
    [this.outcome, this.#aside] = [this.#aside, this.outcome];
    this.attempt = undefined;
  }

  override forget() {
    if (this.#aside && this.#aside.status >= 0) cancelBody(this.#aside.value as Response);
    super.forget();
  }

  override deliver() {
    const { status, value } = this.outcome as Outcome;
    if (this.flags & C.WRITE && (value as Response)?.ok) this.host.outboxHooks.accepted?.(this);
    this.args = undefined;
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
