import { type Attempt, canTrack, parentOf } from "./call/attempt.js";
import { Call, type CallHost } from "./call/call.js";
import { DEFAULT_SLOTS, MAY_BE_NESTED, RETURNED, SENT, TASK, THREW } from "./call/constants.js";
import { CALL_RULES, check, checkAll, FUNCTION } from "./call/options.js";
import type { CallOptions } from "./call/types.js";
import type { Host } from "./host.js";
import type { Governor, TaskContext } from "./types.js";

type Task<T> = (context: TaskContext) => T | PromiseLike<T>;

/** Its `signal` is made on first use, yet is an own property, so that `{ ...context }` keeps it. */
class Context {
  static readonly #signal = {
    enumerable: true,
    get(this: Context) {
      return this.#attempt.signal;
    },
  };
  readonly #attempt: Attempt;

  constructor(attempt: Attempt) {
    this.#attempt = attempt;
    Object.defineProperty(this, "signal", Context.#signal);
  }
}

/** A call to `run`, or with a `depth`, one of a `map`. Maps inside tasks have slots of their own at each depth. */
class TaskCall<T> extends Call {
  readonly #task: Task<T>;

  constructor(
    host: CallHost,
    task: Task<T>,
    options: CallOptions | undefined,
    flags: number,
    readonly depth?: number,
  ) {
    super(host, { ...options }, TASK | flags);
    if (typeof task !== "function") check("the task", task, FUNCTION);
    if (options) checkAll(this.options, CALL_RULES);
    this.#task = task;
    if (depth) this.scope = `tasks/${depth}`;
    this.retryAs(false);
  }

  protected send(attempt: Attempt) {
    const task = this.#task;
    return attempt.run(() => task(new Context(attempt) as Context & TaskContext), this.depth !== undefined);
  }

  protected ended(attempt: Attempt, value: unknown, threw: boolean) {
    if (attempt === this.attempt) this.report({ status: threw ? THREW : RETURNED, facts: 0, value, fields: "" });
  }

  /** A `serial` task keeps its key until it ends, so it is told to stop at once. */
  override fail(reason: unknown) {
    super.fail(reason);
    this.attempt?.abort(reason);
  }
}

/** Runs one governor's tasks, so that none waits for the slot of the task that made it. */
export class Tasks {
  readonly slots: number;
  readonly #host: Host;
  /** The source of each function given to `map` that has had to pass full slots. */
  readonly #nested = new Set<string>();

  constructor(host: Host) {
    this.#host = host;
    this.slots = host.options.concurrency ?? DEFAULT_SLOTS;
  }

  #parentOf(signal: CallOptions["signal"]) {
    const parent = parentOf(signal);
    return parent instanceof TaskCall && parent.host === this.#host ? parent : undefined;
  }

  #submit<T>(task: Task<T>, options: CallOptions | undefined, flags: number, depth?: number): Promise<T> {
    return this.#host.submit(() => new TaskCall(this.#host, task, options, flags, depth));
  }

  /** The task that makes this one may or may not wait for it. */
  readonly run: Governor["run"] = (task, options) =>
    this.#submit(task, options, this.#parentOf(options?.signal) ? MAY_BE_NESTED : 0);

  /**
   * Runs the tasks of one `map`. A browser cannot show that a map was begun by a task which has since awaited. So one
   * that begins while tasks run may pass their slots once they have all stood still, and is then known as nested.
   */
  runnerFor(mapped: unknown, signal: CallOptions["signal"]): Governor["run"] {
    const parent = this.#parentOf(signal);
    const unseen = (call: Call) =>
      call instanceof TaskCall && call.phase === SENT && !call.scope && !(canTrack && call.depth === 0);
    const outer = parent ? [] : [...this.#host.calls].filter(unseen);
    const source = `${mapped}`;
    return (task, options) => {
      if (!outer.length) return this.#submit(task, options, 0, parent ? (parent.depth ?? 0) + 1 : 0);
      const noting: typeof task = (context) => {
        if (outer.filter(unseen).length >= this.slots) this.#nested.add(source);
        return task(context);
      };
      return this.#submit(noting, options, MAY_BE_NESTED, +this.#nested.has(source));
    };
  }
}
