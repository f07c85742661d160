import { BOOLEAN, CALL_RULES, check, checkAll, FUNCTION, integerFrom } from "./call/options.js";
import type { Governor, MapOptions, TaskContext } from "./types.js";

/** Takes items only while fewer than `highWaterMark` results are owed to the consumer. */
export async function* map<T, R>(
  run: Governor["run"],
  defaultMark: number,
  items: Iterable<T> | AsyncIterable<T>,
  task: (item: T, context: TaskContext & { readonly index: number }) => R | PromiseLike<R>,
  options: MapOptions = {},
): AsyncGenerator<R, void> {
  check("the task", task, FUNCTION);
  checkAll(options, { ...CALL_RULES, highWaterMark: integerFrom(1), ordered: BOOLEAN });
  const { highWaterMark = defaultMark, ordered = true, signal: outer, ...callOptions } = options;
  const controller = new AbortController();
  const signal = outer ? AbortSignal.any([outer, controller.signal]) : controller.signal;
  const taskOptions = { ...callOptions, signal };
  /** Settled calls, by their place in the output. */
  const settled = new Map<number, Promise<R>>();
  let taken = 0;
  let finished = 0;
  let given = 0;
  let inputEnded = false;
  let wakeConsumer = () => {};
  let wakeProducer = () => {};

  // Its own loop, so that results are given while a slow input is being waited for.
  const produce = async () => {
    try {
      for await (const item of items) {
        if (signal.aborted) break;
        const index = taken++;
        const result = run((context) => task(item, Object.assign(context, { index })), taskOptions);
        const settle = () => {
          settled.set(ordered ? index : finished++, result);
          wakeConsumer();
        };
        result.then(settle, settle);
        if (taken - given >= highWaterMark)
          await new Promise<void>((resolve) => {
            wakeProducer = resolve;
          });
        if (signal.aborted) break;
      }
    } finally {
      inputEnded = true;
      wakeConsumer();
    }
  };

  signal.throwIfAborted();
  const onAbort = () => wakeConsumer();
  signal.addEventListener("abort", onAbort);
  try {
    const input = produce();
    input.catch(() => {});
    while (!inputEnded || given < taken) {
      signal.throwIfAborted();
      const result = settled.get(given);
      if (result) {
        settled.delete(given);
        yield result;
        given++;
        wakeProducer();
      } else {
        await new Promise<void>((resolve) => {
          wakeConsumer = resolve;
        });
      }
    }
    signal.throwIfAborted();
    await input; // an input that threw does so after the results before it
  } finally {
    signal.removeEventListener("abort", onAbort);
    controller.abort();
    wakeProducer();
  }
}
