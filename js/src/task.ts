import { type Attempt, Call } from "./call.js";
import { RETURNED, TASK, THREW } from "./constants.js";
import type { Host } from "./host.js";
import { CALL_RULES, check, checkAll, FUNCTION } from "./options.js";
import type { CallOptions, TaskContext } from "./types.js";

/** A call to `run`. */
export class TaskCall<T> extends Call {
  readonly #task: (context: TaskContext) => T | PromiseLike<T>;

  constructor(host: Host, task: (context: TaskContext) => T | PromiseLike<T>, options?: CallOptions) {
    super(host, { ...options }, TASK);
    check("the task", task, FUNCTION);
    checkAll(this.options, CALL_RULES);
    this.#task = task;
    this.retryAs(false);
  }

  protected send(attempt: Attempt) {
    const task = this.#task;
    return task({
      get signal() {
        return attempt.signal;
      },
    });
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
