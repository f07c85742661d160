// Usage: node express.js SPEC. Starts express-rate-limit as the JSON spec says, and prints its URL.
import cors from "cors";
import express from "express";
import { rateLimit } from "express-rate-limit";

const { limit, windowMs, style, crossOrigin } = JSON.parse(process.argv[2]);
const limiter = rateLimit({
  limit,
  windowMs,
  legacyHeaders: style === "legacy",
  standardHeaders: style !== "legacy" && style,
});
// Middleware after the limiter never sees a refusal.
const order = { "": [limiter], hidden: [cors(), limiter], blocked: [limiter, cors()] };

const app = express();
app.get("/", (_, response) => response.send('<!doctype html><link rel="icon" href="data:,">'));
app.use("/api", order[crossOrigin], (request, response) => response.json({ path: request.path }));
const server = app.listen(0, "127.0.0.1", () => console.log(`http://127.0.0.1:${server.address().port}`));
