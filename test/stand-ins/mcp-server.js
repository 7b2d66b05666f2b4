// An MCP server on stdio with few manners. It lists the tools in ./tools.json after its own, two to a page.
import { once } from "node:events";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { createInterface } from "node:readline";

const send = (message) => process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
const never = () => new Promise(() => {});
const cancelled = [];
const endlessly = (text) => process.stdout.write(text, () => endlessly(text));

const tools = {
  pid: () => String(process.pid),
  env: ({ name }) => [...(process.env[name] ?? "")].join(" "),
  write: ({ path }) => String(writeFileSync(path, "")),
  get: async ({ url }) => {
    // An import would load all of undici.
    const { get } = process.getBuiltinModule("node:http");
    const headers = { host: new URL(url).host, "x-key": process.env.API_KEY };
    const [response] = await once(get(process.env.HTTP_PROXY, { path: url, headers, agent: false }), "response");
    return String(response.resume().statusCode);
  },
  announce: () => String(send({ method: "notifications/tools/list_changed" })),
  cancelled: () => String(cancelled.length),
  hang: never,
  spin: () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0),
  crash: () => process.stderr.write("out of cheese\n", () => process.exit(3)) && never(),
  flood: ({ text }) => new Promise(() => endlessly(text.repeat(20_000))),
};

function listed() {
  const extra = existsSync("tools.json") ? JSON.parse(readFileSync("tools.json", "utf8")) : {};
  const all = [...Object.keys(tools).map((name) => [name, `The ${name} tool`]), ...Object.entries(extra)];
  return all.map(([name, description]) => ({ name, description, inputSchema: { type: "object" } }));
}

const methods = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name: "rough", version: "1" },
  }),
  ping: () => ({}),
  "notifications/cancelled": (params) => cancelled.push(params),
  "tools/list": ({ cursor = "0" }) => {
    const end = Number(cursor) + 2;
    return { tools: listed().slice(end - 2, end), ...(end < listed().length && { nextCursor: String(end) }) };
  },
  "tools/call": async ({ name, arguments: args }) => ({
    content: [{ type: "text", text: tools[name] ? await tools[name](args) : `called ${name}` }],
  }),
};

console.log("A banner that is no message");
createInterface({ input: process.stdin }).on("line", async (line) => {
  const { id, method, params = {} } = JSON.parse(line);
  try {
    const result = await methods[method]?.(params);
    if (id !== undefined) send({ id, result });
  } catch (error) {
    send({ id, error: { code: -32603, message: error.message } });
  }
});
