interface Deferred {
  nextTask(): void;
}

const deferred = new Set<Deferred>();
let channel: MessageChannel | undefined;
let posted = false;

/** Calls `item.nextTask` in the next task. A message port, unlike a timer, is not throttled in a background tab. */
export function defer(item: Deferred): void {
  deferred.add(item);
  if (posted) return;
  posted = true;
  channel ??= new MessageChannel();
  const port = channel.port1;
  port.onmessage = () => {
    posted = false;
    port.onmessage = null; // a port with a handler would keep Node alive
    for (const due of [...deferred]) if (deferred.delete(due)) due.nextTask();
  };
  channel.port2.postMessage(0);
}

export function undefer(item: Deferred): void {
  deferred.delete(item);
}
