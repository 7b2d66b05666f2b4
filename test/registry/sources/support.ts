import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { ConfigStore } from "../../../core/state/config/store.ts";
import { homePaths } from "../../../core/state/paths.ts";
import { resolveSource } from "../../../registry/sources/index.ts";
import { SYSTEM_PATH } from "../../support/programs.ts";
import { tempFolder } from "../../support/temp.ts";

/**
 * A server on loopback that answers from `routes`, by path: with bytes, with JSON, or by a function of
 * `(url, response, request)` that returns either or answers by itself. `seen` gathers the requests.
 */
export async function serve(routes = {}) {
  const seen = [];
  const server = createServer(async (request, response) => {
    const url = new URL(request.url, `http://${request.headers.host}`);
    seen.push({ url, path: url.pathname, authorization: request.headers.authorization });
    const route = routes[decodeURIComponent(url.pathname)];
    const answer = typeof route === "function" ? await route(url, response, request) : route;
    if (answer === response) return;
    if (answer === undefined) return response.writeHead(404, { "content-type": "text/plain" }).end("Not found");
    response.end(Buffer.isBuffer(answer) ? answer : JSON.stringify(answer));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${server.address().port}`, routes, seen };
}

/** A home whose registry and npm are both `hub`, so that no default is ever reached. */
export function homeAt(hub, { config = {}, env: extra = {} } = {}) {
  const root = tempFolder({ "openclaw.json": { packages: { npm: `${hub.url}/npm/` }, ...config } });
  const env = { CLAW_HOME: root, HOME: root, PATH: SYSTEM_PATH, CLAWHUB_REGISTRY: hub.url, ...extra };
  const paths = homePaths(env);
  const home = { env, paths, config: new ConfigStore(paths, env, {}) };
  const progress = [];
  const resolve = (spec, kind, options = {}) =>
    resolveSource(spec, kind, { home, onProgress: (line) => progress.push(line), ...options });
  return {
    ...home,
    progress,
    resolve,
    /** What `fetchInto` said, with the source's own fields and the text of each file. A failure must write nothing. */
    async fetch(spec, kind, options = {}) {
      const folder = tempFolder();
      try {
        const source = await resolve(spec, kind, options);
        const fetched = await source.fetchInto(folder);
        const entries = readdirSync(folder, { recursive: true, withFileTypes: true }).filter(
          (each) => !each.isDirectory(),
        );
        const paths = entries.map(({ parentPath, name }) => join(parentPath, name));
        const files = Object.fromEntries(
          paths.map((path) => [path.slice(folder.length + 1), readFileSync(path, "utf8")]),
        );
        return { ...source, ...fetched, files };
      } catch (error) {
        expect(readdirSync(folder)).toEqual([]);
        throw error;
      }
    },
  };
}
