interface Deferred {
  nextTask(): void;
}

/** Enough microtasks for an `await` or two between a response and the reading of its body. */
const GRACE_MICROTASKS = 4;

const deferred = new Set<Deferred>();
let channel: MessageChannel | undefined;
let scheduled = false;

/** A message port, unlike a timer, is not throttled in a background tab. */
async function schedule() {
  scheduled = true;
  for (let i = 0; i < GRACE_MICROTASKS; i++) await undefined;
  scheduled = deferred.size > 0;
  if (!scheduled) return;
  channel ??= new MessageChannel();
  const port = channel.port1;
  port.onmessage = () => {
    scheduled = false;
    port.onmessage = null; // a port with a handler would keep Node alive
    for (const due of [...deferred]) if (deferred.delete(due)) due.nextTask();
  };
  channel.port2.postMessage(0);
}

/** Calls `item.nextTask` in the next task, unless it is undeferred first. */
export function defer(item: Deferred): void {
  deferred.add(item);
  if (!scheduled) schedule();
}

export function undefer(item: Deferred): void {
  deferred.delete(item);
}
