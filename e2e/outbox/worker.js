// A service worker, which may not use import().
import { createGovernor } from "/dist/index.js";
import "/dist/outbox.js";

const governor = createGovernor({ outbox: { owner: () => "" } });

addEventListener("message", (event) => {
  const send = async () => {
    const { status } = await governor.fetch("/api/things", { method: "POST", body: event.data, durable: true });
    await governor.ready;
    event.source.postMessage(`${status} ${governor.snapshot().core}`);
  };
  event.waitUntil(send().catch((error) => event.source.postMessage(`${error}`)));
});
