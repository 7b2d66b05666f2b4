import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { serve } from "../../sdk/testing/serve.ts";
import { CLAW, createHome } from "../support/gateway.ts";
import { onEnd } from "../support/lifetime.ts";
import { quickEnv } from "../support/quick-node.ts";
import { pluginFiles } from "../support/scenario.ts";
import { tempFolder, writeFiles } from "../support/temp.ts";

const plugin = (body, options = {}) => pluginFiles("tides", { tide: body }, options);

function prepare(files, env = {}) {
  const temp = tempFolder();
  const folder = tempFolder(files);
  const home = createHome({ env: { TMPDIR: temp, ...env } });
  const expectNothingLeft = () => {
    expect(readdirSync(temp)).toEqual([]);
    expect(readdirSync(folder).sort()).toEqual(["index.ts", "openclaw.plugin.json"]);
    expect(existsSync(home.path)).toBe(false);
  };
  return { home, folder, expectNothingLeft };
}

/** `see` waits for text that comes after whatever it last found. */
function converse(child) {
  let unread = "";
  child.stdout.setEncoding("utf8").on("data", (text) => (unread += text));
  async function see(text) {
    await expect.poll(() => unread).toContain(text);
    unread = unread.slice(unread.indexOf(text) + text.length);
  }
  return { see, type: (line) => child.stdin.write(`${line}\n`) };
}

test("dev shows logs, stacks and denials, follows each save, and leaves nothing behind", async () => {
  const service = await serve(
    ({ headers }) => new Response(`Key is right: ${headers.get("x-key") === "key-0123456789"}`),
  );
  onEnd(() => service.close());
  const first = plugin("console.log('In', claw.config.harbour); return 'first'");
  const { home, folder, expectNothingLeft } = prepare(first, { TIDES_KEY: "key-0123456789" });
  const set = ["--set", "plugins.entries.tides.config.harbour=Brest", "--secret", "TIDES_KEY"];
  const { child, exited } = home.launch(["plugins", "dev", folder, "--yes", ...set]);
  const { see, type } = converse(child);

  type("call tide");
  await see("info    In Brest\nresult  first");

  writeFiles(folder, plugin("return }}} ("));
  await see("failed  Cannot reload: index.ts:4: Unexpected");
  writeFiles(folder, plugin("\n\nthrow new Error('boom\\nresult  \\x1b[2Jforged')"));
  await see("Reloaded tides");
  type("call tide {}");
  await see(`at Object.tide (${folder}/index.ts:5:7)`);
  await see("failed  boom\n        result  [2Jforged");

  const permissions = { secrets: { TIDES_KEY: { hosts: [service.host], in: "header:x-key" } } };
  const fetching = "return (await fetch(args.url, { headers: { 'x-key': claw.secrets.TIDES_KEY } })).text()";
  writeFiles(folder, plugin(fetching, { permissions }));
  type(`call tide {url: "${service.url}"}`);
  await see("It now also wants to:");
  await see(`in the manifest: "net": ["${service.host}"]`);
  const remedy = `claw grants add plugin:tides --net ${service.host}`;
  await see(`type: ${remedy}`);
  type(`${remedy}\ncall tide {url: "${service.url}"}`);
  await see("result  Key is right: true");

  type("call tide {\nhook nothing\nquit");
  await see("not valid JSON5");
  await see('There is no event "nothing"');
  expect((await exited)[0]).toBe(1);
  expectNothingLeft();
});

test("with no terminal and no --yes, dev prints the permissions and runs nothing", async () => {
  const { home, folder, expectNothingLeft } = prepare(plugin("return 'ran'", { permissions: { workspace: "rw" } }));
  const { code, stdout, stderr } = await home.cli(["plugins", "dev", folder], { input: "y\ncall tide\n" });
  expect(code).toBe(1);
  expect(stdout).toMatch(/It will be able to:[\s\S]*workspace/);
  expect(stdout).not.toContain("result");
  expect(stderr).toContain("needs your consent");
  expectNothingLeft();
});

test("on a terminal, dev asks at the start and when a save wants more, and Ctrl-C cleans up", async () => {
  const body = "await call.workspace.write('a', 'b'); return 'wrote ' + await call.ask('Fine?')";
  const { home, folder, expectNothingLeft } = prepare(plugin(body, { permissions: { ask: true } }));
  const terminal = spawn("script", ["-qefc", 'exec "$NODE" "$CLAW" plugins dev', "/dev/null"], {
    cwd: folder,
    env: quickEnv({ ...home.env, NODE: process.execPath, CLAW }),
  });
  onEnd(() => void terminal.kill());
  const { see, type } = converse(terminal);
  const answer = async (question, line) => {
    await see(question);
    type(line);
  };
  const widen = () => writeFiles(folder, plugin(body, { permissions: { ask: true, workspace: "rw" } }));

  await answer("Run it? [y/N]", "y");
  await see("tides> ");
  widen();
  await answer("Allow that? [y/N]", "n");
  await answer("keeps the grant that it had", "call tide");
  await see("no access to the workspace");
  widen();
  await answer("Allow that? [y/N]", "y");
  await answer("Reloaded tides", "call tide");
  await answer("Allow it? [y/N]", "y");
  await see("result  wrote true");
  await see("tides> ");
  terminal.stdin.write("\x03");
  expect((await once(terminal, "close"))[0]).toBe(0);
  expectNothingLeft();
});
