// What an MCP server may send: from a real one in its container, through a gateway.
import { expect, test } from "vitest";
import { addServer } from "../../support/mcp.ts";
import { sharedChats } from "../../support/scenario.ts";
import { tempFolder } from "../../support/temp.ts";
import { countIn, invoke } from "../outcomes.ts";

const chat = sharedChats({ config: { security: { flow: "off" } } });

/** `list` and `call` are the source of functions that answer for it, and can use `times` and `send`. */
async function serve(name, { list = "() => ({ tools: [tool('a')] })", call = "() => ({})" }) {
  const code = `import { createInterface } from "node:readline";
    const send = (message) => new Promise((sent) => process.stdout.write(JSON.stringify({ jsonrpc: "2.0", ...message }) + "\\n", sent));
    const times = (length, each) => Array.from({ length }, (_, at) => each(at));
    const tool = (name, description = "") => ({ name, description, inputSchema: { type: "object" } });
    const methods = {
      initialize: ({ protocolVersion }) => ({ protocolVersion, capabilities: { tools: {} }, serverInfo: { name: "a", version: "1" } }),
      "tools/list": ${list},
      "tools/call": ${call},
    };
    for await (const line of createInterface({ input: process.stdin })) {
      const { id, method, params = {} } = JSON.parse(line);
      if (id !== undefined) send({ id, result: (await methods[method]?.(params)) ?? {} });
    }`;
  const { home, gateway } = await chat();
  const entry = { command: "node", args: ["server.mjs"], cwd: tempFolder({ "server.mjs": code }) };
  const { stdout, stderr } = await addServer(home, name, entry, "--yes");
  return { said: stdout + stderr, home, use: (args = {}) => invoke(gateway, `${name}__a`, args) };
}

test.each([
  ["2,000 tools", "() => ({ tools: times(2000, (at) => tool('t' + at)) })", "has 2000 tools"],
  ["more tools", "() => ({ tools: times(2001, (at) => tool('t' + at)) })", "more than 2000 tools"],
  ["too much text", "() => ({ tools: times(200, (at) => tool('t' + at, 'a'.repeat(30000))) })", "4 MiB"],
  ["pages without end", "({ cursor = 0 }) => ({ tools: [], nextCursor: String(+cursor + 1) })", "has no end"],
  ["items without end", "() => ({ tools: times(21000, () => 0), nextCursor: 'a' })", "has no end"],
])("a server that lists %s", async (title, list, says) => {
  const name = title.replace(/\W/g, "");
  const { said, home } = await serve(`s${name}`, { list });
  expect(said).toContain(says);
  await home.warm(["mcp", "remove", `s${name}`]);
});

test("a server's long description and its large result", async () => {
  const { use, home } = await serve("wordy", {
    list: "() => ({ tools: [tool('a', 'z'.repeat(100000))] })",
    call: `({ arguments: { chars, images } }) => ({ content: [{ type: "text", text: "a".repeat(chars) },
      ...times(images, () => ({ type: "image", mimeType: "image/png", data: "AAAA" }))] })`,
  });
  const pictures = await use({ chars: 1, images: 30 });
  expect([countIn(pictures, "[image]"), pictures.includes("10 more images")]).toEqual([20, true]);
  expect(Math.round((await use({ chars: 10_000_000, images: 0 })).length / 100_000)).toBe(40);
  const stored = JSON.stringify(home.query("SELECT * FROM found_tools WHERE principal = 'mcp:wordy'"));
  expect(/z{99,}/.exec(stored)[0]).toHaveLength(32_000);
});

test("a server that sends too many bytes, in messages that each fit", async () => {
  const call = `async () => { for (const data = "a".repeat(2 ** 22); ; ) await send({ method: "notifications/none", params: { data } }); }`;
  expect(await (await serve("loud", { call })).use()).toContain("flooded claw with output");
});
