const show = (value) =>
  JSON.stringify(value, (_, v) => (v === undefined ? "(undefined)" : v instanceof Error ? `${v}` : v));

function check(passed, message, what) {
  if (!passed) throw new Error(what ? `${what}: ${message}` : message);
}

export const ok = (value, what) => check(value, `got ${show(value)}`, what);

export const same = (got, want, what) => check(Object.is(got, want), `got ${got}, want the very ${want}`, what);

/** Compares by JSON value. */
export const equal = (got, want, what) => check(show(got) === show(want), `got ${show(got)}, want ${show(want)}`, what);

export const between = (got, low, high, what) =>
  check(got >= low && got <= high, `got ${got}, want ${low} to ${high}`, what);

export const matches = (got, pattern, what) => check(pattern.test(got), `got ${show(got)}, want ${pattern}`, what);

/** Checks a wait against the one stated: never less, and at most a third more. */
export const waited = (got, statedMs, what) => between(got, statedMs, (statedMs * 4) / 3 + 5, what);
