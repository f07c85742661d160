/** The cases of the module last imported. */
export const cases = [];

/** Declares a case. `csp` is the Content-Security-Policy of its page. */
export function test(name, body, { csp } = {}) {
  cases.push({ name, body, csp });
}
