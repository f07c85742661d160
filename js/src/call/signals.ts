interface Abortable {
  abort(reason: unknown): void;
}

/** The calls that share a signal share one listener, which goes when the last of them does. */
class Followers extends Set<Abortable> {
  handleEvent(event: Event) {
    for (const call of this) call.abort((event.target as AbortSignal).reason);
  }
}

const bySignal = new WeakMap<AbortSignal, Followers>();

export function follow(signal: AbortSignal, call: Abortable): void {
  const followers = bySignal.get(signal) ?? new Followers();
  if (!followers.size) {
    bySignal.set(signal, followers);
    signal.addEventListener("abort", followers);
  }
  followers.add(call);
}

export function unfollow(signal: AbortSignal, call: Abortable): void {
  const followers = bySignal.get(signal);
  if (followers?.delete(call) && !followers.size) signal.removeEventListener("abort", followers);
}
