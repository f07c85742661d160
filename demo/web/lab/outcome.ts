import type { Inspectable } from "flyball/devtools";

/** How a request ended, in the words of internal/outcome. Status 0 is no response at all. */
export function outcomeOf(status: number): "answered" | "refused" | "failed" {
  if (status === 429) return "refused";
  return status === 0 || status >= 500 ? "failed" : "answered";
}

/** The inspector calls every 503 a refusal. Here that is a stopped database, so it is shown each as a failure. */
export function withFailuresNamed(source: Inspectable): Inspectable {
  return {
    ...source,
    trace(listener, options) {
      const failures = new WeakMap<object, number>();
      return source.trace((event, call, detail) => {
        if (event === "sent") failures.delete(call);
        if (event === "answered" && outcomeOf(Number(detail)) === "failed") failures.set(call, Number(detail));
        if (event === "answered" && failures.has(call)) listener(event, call, 0);
        else if (event === "resolved" && failures.has(call))
          listener("rejected", call, { code: `${failures.get(call)}` });
        else listener(event, call, detail);
      }, options);
    },
  };
}
