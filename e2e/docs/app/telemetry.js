import { InMemorySpanExporter, SimpleSpanProcessor, WebTracerProvider } from "@opentelemetry/sdk-trace-web";
import "./examples/with-telemetry";

export { governor } from "./examples/governor";

const exporter = new InMemorySpanExporter();
const provider = new WebTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] });
provider.register();

/** Runs `act` in a span, and describes each span that ends inside it. */
export async function spansOf(act) {
  const parent = await provider.getTracer("app").startActiveSpan("click", (span) => act().then(() => span));
  await provider.forceFlush();
  return exporter
    .getFinishedSpans()
    .filter((span) => span.parentSpanContext?.spanId === parent.spanContext().spanId)
    .map(({ name, attributes, events, status }) => {
      const steps = events.map((event) => event.attributes?.["http.response.status_code"] ?? event.name);
      return [name, attributes["url.path"], ...steps, ...(status.code ? ["error"] : [])].join(" ");
    });
}
