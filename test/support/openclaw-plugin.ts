import { call } from "./scenario.ts";

/** The files of a plugin as it would be written for OpenClaw. `body` is that of its `register(api)`. */
export function openClawPlugin(id, body, { manifest = {}, prelude = "", files = {} } = {}) {
  return {
    "openclaw.plugin.json": { id, configSchema: { type: "object" }, ...manifest },
    "package.json": {
      name: `@example/${id}`,
      version: "1.0.0",
      type: "module",
      openclaw: { extensions: ["./index.js"] },
    },
    "index.js": `${prelude}
      const tool = (name, run) => ({
        name, description: "The " + name + " tool", parameters: { type: "object", properties: {} },
        execute: async (_id, args) => ({ content: [{ type: "text", text: String(await run(args)) }] }),
      });
      export default function register(api) { ${body}\n}`,
    ...files,
  };
}

export const useTool = async (client, id, args = {}, session = undefined) =>
  (await client.say(call("tool_call", { id, args }), session)).text;

/** The lines of `claw plugins doctor` for one plugin. */
export const doctorOn = async (home, id) => (await home.warm(["plugins", "doctor", id])).stdout;
