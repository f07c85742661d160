import type { Host } from "../host.js";
import type { RequestCall } from "../request.js";
import type { GovernedInit } from "../types.js";
import type { Outbox } from "./types.js";

export type Place = (
  input: RequestInfo | URL,
  init?: GovernedInit,
) => { call?: RequestCall; response: Promise<Response> };

export declare class OutboxStore implements Outbox {
  constructor(host: Host, place: Place);
  keep(call: RequestCall, response: Promise<Response>): Promise<Response>;
  close(): void;
  list: Outbox["list"];
  retry: Outbox["retry"];
  clear: Outbox["clear"];
  subscribe: Outbox["subscribe"];
}
