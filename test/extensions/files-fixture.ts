import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll } from "vitest";
import { INSTALL_ROOT } from "../../core/state/paths.ts";
import { workspaceFixture } from "../hostile/workspace-fixture.ts";
import { invocation, startSandbox } from "../support/sandbox.ts";

const workspaces = new Map();
const viewOf = (handle) => workspaces.get(handle).view;

const broker = {
  "workspace.stat": ({ handle, path }) => viewOf(handle).stat(path),
  "workspace.list": ({ handle, path }) => viewOf(handle).list(path),
  "workspace.write": ({ handle, path, bytes }) => viewOf(handle).write(path, bytes),
  "workspace.copy": ({ handle, from, to }) => viewOf(handle).copy(from, to),
  "workspace.remove": ({ handle, path }) => viewOf(handle).remove(path),
  async "workspace.read"({ handle, path, offset, length }) {
    const bytes = await viewOf(handle).read(path, { offset, length });
    workspaces.get(handle).traffic.bytesRead += bytes.length;
    return { bytes };
  },
};

// One isolate serves a whole test file, as it serves every workspace of a gateway.
let sandbox;
beforeAll(async () => {
  const [root, libraries] = [join(INSTALL_ROOT, "extensions/files"), [join(INSTALL_ROOT, "node_modules")]];
  sandbox = await startSandbox({ id: "files", root, main: "index.ts", libraries, broker });
});
afterAll(() => sandbox?.close());

/** A workspace holding `files`, and the real extension's tools over it. `scopeOf` may change the scope. */
export async function startFiles(files = {}, scopeOf = () => ({})) {
  const fixture = workspaceFixture(files);
  const handle = `handle-${workspaces.size}`;
  const traffic = { bytesRead: 0 };
  workspaces.set(handle, { view: fixture.viewWith(scopeOf(fixture)), traffic });
  const call = (name, args, maxResultChars = 100_000) =>
    sandbox.call("tool", { ...invocation(name, args), handle, maxResultChars, context: { sessionTag: "one" } });
  const run = async (...request) => (await call(...request)).content[0].text;
  return { ...fixture, traffic, call, run, textOf: (name) => readFileSync(join(fixture.root, name), "utf8") };
}
