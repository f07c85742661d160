import { inBrowser } from "../call/platform.js";

export const originOf = (url: string) => url.split("/", 3).join("/");

/**
 * Whether a browser is known to keep to six connections for this URL. It speaks nothing newer in the clear, and
 * otherwise shows the protocol only for the page's own origin, or for one that sends Timing-Allow-Origin.
 */
export function isHttp1(url: string): boolean {
  const prefix = `${originOf(url)}/`;
  const known = (entry: PerformanceResourceTiming) => entry.nextHopProtocol && entry.name.startsWith(prefix);
  return (
    inBrowser() &&
    (url.startsWith("http:") ||
      (performance.getEntries?.() as PerformanceResourceTiming[])?.filter(known).pop()?.nextHopProtocol === "http/1.1")
  );
}
