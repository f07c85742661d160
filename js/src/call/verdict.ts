import { REFUSAL, RETRY_ASKED, RETRY_DENIED } from "./constants.js";
import type { RetryVerdict } from "./types.js";

/** How an attempt ended, until the engine has acted on it. */
export interface Outcome {
  status: number;
  facts: number;
  /** The response, the task's result, or the error. */
  value: unknown;
  /** The response's fields that hint at limits. */
  fields: string;
  /** When it was reported, if it has fields. */
  at?: number;
}

let warned = false;

/** Adds what `retry.when` returned to an outcome. */
export function heed(outcome: Outcome, verdict: RetryVerdict): void {
  if (verdict === undefined) return;
  if (verdict === true) {
    outcome.facts |= RETRY_ASKED;
  } else if (verdict && verdict.refused === true) {
    outcome.facts |= REFUSAL;
    outcome.fields += `retry-after-ms:${Math.ceil(verdict.waitMs as number)}\n`;
  } else {
    outcome.facts |= RETRY_DENIED;
    if (verdict === false || warned) return;
    warned = true;
    console.error("flyball: retry.when must return true, false, undefined or { refused: true }, but got", verdict);
  }
}
