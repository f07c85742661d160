import {
  DEFAULT_SLOTS,
  FIRST_ANSWER_MS,
  MAX_SLOTS,
  ROUND_MS,
  SCREENFUL,
  SECOND_SLOTS,
  STALL_MS,
  WORTHWHILE_GAIN,
} from "../call/constants.js";

/**
 * A scope's adaptive slots while there is no core. wasm/governor/slots.go has the rules and their reasons, and
 * js/test/slots.test.js holds both to one table. Calls are known by their place in call order.
 */
export class Slots {
  /** Calls up to here are a job's. */
  jobThrough = 0;
  newest = 0;
  http1?: boolean;
  #limit: number = DEFAULT_SLOTS;
  #released = 0;
  #first = 0;
  #firstAt = 0;
  #movedAt = 0;
  #passed = false;
  #answers = 0;
  #from = 0;
  /** Answers a millisecond before the slots last doubled, or 0 if the last round did not double them. */
  #rate = 0;

  /** When a call will have a slot, if no attempt ends first. */
  at(place: number, inFlight: number): number {
    if (place > this.jobThrough && !this.http1)
      return place <= this.#released || Math.min(this.#first, inFlight) < DEFAULT_SLOTS
        ? 0
        : this.#firstAt + FIRST_ANSWER_MS;
    if (inFlight < this.#limit) return 0;
    return inFlight < this.#most ? this.#movedAt + STALL_MS : Infinity;
  }

  get #most() {
    return this.#passed ? MAX_SLOTS : SCREENFUL;
  }

  took(place: number, inFlight: number, now: number): void {
    if (place <= this.jobThrough) {
      if (inFlight >= this.#limit && !this.http1) this.#limit = Math.min(2 * inFlight, this.#most);
    } else if (place > this.#released) {
      if (this.#first && now >= this.#firstAt + FIRST_ANSWER_MS) this.#release();
      else if (!this.#first++) this.#firstAt = now;
    }
    this.#from ||= now;
    this.#movedAt = now;
  }

  #release() {
    this.#released = this.newest;
    this.#first = 0;
  }

  /** `busy` means that the slots are what holds calls back. */
  answered(passed: boolean, busy: boolean, now: number): void {
    this.#movedAt = now;
    if (!passed) return;
    this.#passed = true;
    this.#release();
    if (busy && !this.http1) {
      if (++this.#answers < this.#limit || now - this.#from < ROUND_MS) return;
      const rate = this.#answers / (now - this.#from);
      const paid = rate >= this.#rate * WORTHWHILE_GAIN;
      this.#limit = paid
        ? Math.min(Math.max(2 * this.#limit, SECOND_SLOTS), MAX_SLOTS)
        : Math.max(this.#limit >> 1, DEFAULT_SLOTS);
      this.#rate = paid ? rate : 0;
    }
    this.#answers = 0;
    this.#from = now;
  }
}
