import { symlinkSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { hookNameOf, isHookPackage } from "../../../../core/host/hook-folders/folder.ts";
import { buildCode } from "../../../../core/host/supervisor/bundle.ts";
import { readHookPackage } from "../../../../registry/package/hook-package.ts";
import { hookFiles } from "../../../support/hooks.ts";
import { tempFolder } from "../../../support/temp.ts";

const read = (files) => readHookPackage(join(tempFolder(files), "h"));
const only = (options, more = {}) => read({ ...hookFiles("h", options), ...more }).hooks[0];

const JSON5_HEAD = `---
name: Daily Notes
description: "Notes: daily"
metadata:
  {
    "openclaw":
      { "emoji": "📝", "events": ["command:new", "message", "session:start"], "export": "run", "hookKey": "notes", },
  }
---
`;
const YAML_HEAD = `---
# a comment
Name: Daily Notes
description: 'Notes: daily'

metadata:
  clawdbot:
    export: run
    hookKey: notes
    events:
      - command:new
      - message
      - session:start
---
`;

test.each([
  ["JSON5", "HOOK.md", JSON5_HEAD],
  ["YAML", "HOOK.md", YAML_HEAD],
  ["Windows", "hook.md", `\ufeff${YAML_HEAD.replaceAll("\n", "\r\n")}`],
])("a head written as %s gives the same hook", (_, name, text) => {
  expect(read({ [`h/${name}`]: text, "h/index.js": "" })).toMatchObject({
    id: "daily-notes",
    description: "Notes: daily",
    hooks: [
      {
        ...{ principal: "hook:daily-notes", key: "notes", exportName: "run", unknownEvents: ["session:start"] },
        manifest: { main: "index.js", contributes: { hooks: [{ event: "command:new" }, { event: "message" }] } },
      },
    ],
  });
});

test("a hook that declares nothing asks only for what its events and replies need, and one that declares gets no guess", () => {
  const code = 'export default (e) => { e.messages.push("hi") }';
  expect(only({}).manifest.permissions).toEqual({});
  expect(only({ code, events: ["message:received"] }).manifest.permissions).toEqual({ send: true, conversation: true });
  const permissions = { net: ["a.example"] };
  for (const declared of [{ permissions }, { fields: { permissions } }]) {
    const { isDeclared, manifest } = only({ code, ...declared });
    expect([isDeclared, manifest.permissions]).toEqual([true, permissions]);
  }
});

test.each([
  ['import type { HookHandler } from "openclaw/hooks";', "isolate"],
  ['import { ClawError } from "claw/sdk"; import "./pure.js";', "isolate"],
  ['// import fs from "fs"\nconst text = "a note from \'somebody\' else";', "isolate"],
  ['import {\n  readFile,\n} from "node:fs/promises";', "container"],
  ['const fs = require("fs");', "container"],
  ['await import("node:os");', "container"],
  ['import "./native.js";', "container"],
  ["process.env.KEY;", "container"],
])("%s runs in an %s", (code, runtime) => {
  const more = { "h/pure.ts": 'import "./handler.ts";', "h/native.ts": 'export * from "path";' };
  expect(only({ code }, more).manifest.runtime).toBe(runtime);
});

test.each([
  [{ events: [] }, "names no event"],
  [{ events: ["before_tool_call", "session:start"] }, "sends none of its events"],
  [{ permissions: "all" }, "not a map"],
  [{ permissions: { network: true } }, '"permissions.network" is not a known key'],
])("%j is refused with its cause", (options, cause) => {
  expect(() => only(options)).toThrow(cause);
});

test("a pack's hooks may share its files, and neither its list nor an import nor a link leads out of it", async () => {
  const pack = (hooks, code) => ({
    "h/package.json": { name: "@ann/pack", version: "2.0.0", openclaw: { hooks } },
    "h/lib.ts": 'export default () => "shared";',
    ...hookFiles("h/hooks/a", { code }),
    ...hookFiles("h/hooks/b"),
    ...hookFiles("outside"),
  });
  const { hooks, ...facts } = read(pack(["./hooks/a", "hooks/b"], 'export { default } from "../../lib.ts";'));
  expect([facts, hooks.map(({ name }) => name)]).toEqual([{ id: "pack", version: "2.0.0" }, ["a", "b"]]);
  expect(await buildCode(hooks[0].manifest, hooks[0].root)).toContain("shared");

  expect(() => read(pack(["../outside"]))).toThrow("leads outside");
  const [thief] = read(pack(["hooks/a"], 'export { default } from "../../../outside/handler.ts";')).hooks;
  await expect(buildCode(thief.manifest, thief.root)).rejects.toThrow("outside the extension's folder");
  const folder = tempFolder({ "h/HOOK.md": JSON5_HEAD, "secret.js": "" });
  expect([isHookPackage(folder), isHookPackage(join(folder, "h"))]).toEqual([false, true]);
  expect(() => readHookPackage(join(folder, "h"))).toThrow("no handler");
  symlinkSync(join(folder, "secret.js"), join(folder, "h", "handler.js"));
  expect(() => readHookPackage(join(folder, "h"))).toThrow("handler.js leads outside");
});

test.each([
  ["Caf\u00e9 notes", "cafe-notes"],
  ["Cafe\u0301 notes", "cafe-notes"],
  ["笔记", "h"],
])("the name %s gives the principal hook:%s, and stays its key", (name, expected) => {
  expect(only({ fields: { name } })).toMatchObject({ principal: `hook:${expected}`, key: name });
});

test("any name becomes one that is safe in a principal and a path, and stays so", () => {
  const property = fc.property(fc.string({ unit: "binary-ascii", maxLength: 100 }), (written) => {
    const name = hookNameOf(written);
    expect(name).toMatch(/^([a-z0-9][a-z0-9_-]{0,63})?$/);
    expect(hookNameOf(name)).toBe(name);
  });
  fc.assert(property, { seed: 1 });
});
