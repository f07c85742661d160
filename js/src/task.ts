import type { Owner } from "./call/call.js";
import { type Attempt, Call } from "./call/call.js";
import { RETURNED, TASK, THREW } from "./call/constants.js";
import { CALL_RULES, check, checkAll, FUNCTION } from "./call/options.js";
import type { CallOptions } from "./call/types.js";
import type { TaskContext } from "./types.js";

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

/** A call to `run`. */
export class TaskCall<T> extends Call {
  readonly #task: (context: TaskContext) => T | PromiseLike<T>;

  constructor(host: Owner, task: (context: TaskContext) => T | PromiseLike<T>, options?: CallOptions) {
    super(host, { ...options }, TASK);
    if (typeof task !== "function") check("the task", task, FUNCTION);
    if (options) checkAll(this.options, CALL_RULES);
    this.#task = task;
    this.retryAs(false);
  }

  protected send(attempt: Attempt) {
    const task = this.#task;
    return task(new Context(attempt) as Context & TaskContext);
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
