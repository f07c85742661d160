// Usage: node shop.js CONNECTIONS. An Express service that knows nothing of Flyball. A request says how long it takes.
import { setTimeout as sleep } from "node:timers/promises";
import express from "express";
import pLimit from "p-limit";

/** Like node-postgres's pool, it serves in order and does not know that a caller has gone. */
const pool = pLimit(Number(process.argv[2]));
const work = (request) => sleep(Number(request.query.ms));

const app = express();
app.get("/search", async (request, response) => response.json({ found: await pool(work, request) }));
app.get("/products/:id", (request, response) => response.json({ id: request.params.id }));
app.get("/report", async (request, response) => response.json({ rows: await work(request) }));
app.get("/error", (_, response) => response.sendStatus(500));
app.get("/reset", (request) => request.socket.destroy());
app.get("/hang", () => {});
const server = app.listen(0, "127.0.0.1", () => console.log(`listening on 127.0.0.1:${server.address().port}`));
