// Stands in for the service that one plugin of the survey talks to. Each is written from that plugin's own client.
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { startInternet } from "../stand-ins/internet.ts";
import { onEnd } from "../support/lifetime.ts";

/**
 * `routes` maps `"POST /path"` to a function from `{ body, query }` to the JSON of the answer. It is served over HTTPS as
 * `host`, for a gateway that has `env`, or else on `port` of the survey's own loopback. With `authorization`, any other
 * value of that header is refused. `bodies(route)` gives what was sent there and accepted.
 */
export async function startService({ host = undefined, port = 0, authorization = undefined }, routes) {
  const accepted = [];
  async function answer(request, response) {
    const { pathname, searchParams } = new URL(request.url, "http://service");
    const route = `${request.method} ${pathname}`;
    const sent = await text(request);
    if (authorization && request.headers.authorization !== authorization) return response.writeHead(401).end("{}");
    if (!routes[route]) return response.writeHead(404).end("{}");
    const seen = { route, body: sent && JSON.parse(sent), query: Object.fromEntries(searchParams) };
    accepted.push(seen);
    response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify(routes[route](seen)));
  }
  const bodies = (route) => accepted.filter((each) => each.route === route).map(({ body }) => body);

  if (host) {
    const { env, close } = await startInternet({ [host]: answer });
    onEnd(close);
    return { bodies, env, url: `https://${host}` };
  }
  const server = createServer(answer);
  await once(server.listen(port, "127.0.0.1"), "listening");
  onEnd(() => void server.close().closeAllConnections());
  return { bodies, env: {}, url: `http://127.0.0.1:${server.address().port}` };
}
