// A service with one worker, which finishes 50 requests a second and queues the rest without bound.
let free = 0;
const server = require("node:http").createServer((_request, response) => {
  free = Math.max(free, Date.now()) + 20;
  setTimeout(() => response.end("served"), free - Date.now());
});
server.listen(0, "127.0.0.1", () => console.log(`http://127.0.0.1:${server.address().port}`));
