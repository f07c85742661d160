import type { Call } from "./call.js";
import type { ScopeSnapshot, WaitReason } from "./types.js";

/**
 * What decides: the core, or the gate while there is no core. It is told of events, and answers by calling the
 * call's `start`, `deliver`, `fail`, `discard` and `forget`, no later than the next `step`.
 */
export interface Engine {
  /** Takes a new call, or one in any phase from the engine before. */
  submit(call: Call): void;
  /** The call's attempt has ended, as `call.outcome` says. */
  finish(call: Call): void;
  release(call: Call, bodyDone: boolean): void;
  abort(call: Call): void;
  /** A held call has been let go. */
  proceed(call: Call): void;
  rush(call: Call, urgency: number): void;
  cancel(key: string): void;
  flush(key: string): void;
  step(): void;
  stop(): void;
  followed(call: Call): boolean;
  why(call: Call): WaitReason | undefined;
  scopes(): ScopeSnapshot[];
}
