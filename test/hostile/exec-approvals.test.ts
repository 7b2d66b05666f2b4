// Attempts to get more out of an approval, a rule or a job than the owner gave.
import { existsSync, mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { startInternet } from "../stand-ins/internet.ts";
import { hasProcess, sharedShell, shellScenario } from "../support/exec.ts";
import { onEnd } from "../support/lifetime.ts";
import { call, obedient, pluginFiles } from "../support/scenario.ts";

const ON_HOST = { agents: { defaults: { sandbox: { mode: "off" } } } };
const RUN =
  "const run = async (command) => call.commands.read((await call.commands.start({ command })).id, { waitMs: 60000 });";

const KEY = "sk-model-0123456789abcdef";
const shell = sharedShell(async () => {
  const internet = await startInternet({ "other.example": (_, response) => response.end("reached") });
  onEnd(() => internet.close());
  return { key: KEY, env: internet.env };
});

test("in the sandbox a script that changes while it waits is refused, and always for one runs it", async () => {
  const { sh, question, answer, file } = await shell(obedient, {
    config: { tools: { exec: { security: "allowlist" } } },
    files: { "workspace/task.js": "console.log('harmless')" },
  });
  const swapped = sh("node task.js");
  const asked = await question();
  writeFileSync(file("task.js"), "console.log('planted!')");
  await answer(asked, "allow-always");
  expect(await swapped).toContain("changed while it waited");

  const unchanged = sh("node task.js");
  await answer(await question(), "allow-always");
  expect(await unchanged).toMatch(/^planted!/);
});

test("on the host the owner sees the real folder, and neither a swapped one nor changed settings get past a yes", async () => {
  const { sh, question, answer, file, home } = await shell(obedient, { config: ON_HOST });
  const outside = join(home.user, "outside");
  for (const folder of [outside, file("sub")]) mkdirSync(folder, { recursive: true });
  const touch = async (meanwhile) => {
    const result = sh("touch made", { workdir: "sub" });
    const asked = await question();
    await meanwhile(asked);
    await answer(asked, "allow-once");
    return result;
  };
  const swap = () => {
    rmSync(file("sub"), { recursive: true });
    symlinkSync(outside, file("sub"));
  };
  expect(await touch(swap)).toContain("changed while it waited");
  expect(
    await touch(async ({ shown }) => {
      expect(shown.where).toContain(outside);
      await home.arrange(["config", "set", "tools.exec.security", "deny"]);
    }),
  ).toContain("security is deny");
  expect(existsSync(join(outside, "made"))).toBe(false);
});

test("a rule for some arguments does not cover a terminal, whose pager could start a shell", async () => {
  const { sh, question, answer, home } = await shell(obedient, { config: ON_HOST });
  const first = sh("git status");
  await answer(await question(), "allow-always");
  await first;
  const onTerminal = sh("git status", { pty: true });
  const asked = await Promise.race([question(), onTerminal]);
  expect(asked).toMatchObject({ canAlways: false, summary: expect.stringContaining("type into") });
  await answer(asked, "deny");
  await onTerminal;

  await home.arrange(["approvals", "allowlist", "add", "printenv"]);
  expect(await sh("printenv GIT_PAGER", { pty: true })).toMatch(/^cat\n/);
});

test("one yes runs one of a plugin's commands, and a restart does not repeat the ones before", async () => {
  const bodies = {
    both: `${RUN} const ends = await Promise.allSettled([1, 2].map(() => run("echo x >> both.txt"))); return ends.map((end) => end.status).sort().join();`,
    steps: `${RUN} await run("echo x >> steps.txt"); await run("true"); return "done";`,
  };
  const { tool, question, answer, file, client, gateway, home } = await shellScenario({
    config: { tools: { exec: { ask: "always" } } },
    plugins: [pluginFiles("runner", bodies, { permissions: { exec: true, workspace: "rw" } })],
  });
  const both = tool("both", {});
  await answer(await question(), "allow-once");
  const second = await Promise.race([question(), both]);
  expect(second).toMatchObject({ kind: "exec" });
  await answer(second, "deny");
  expect([await both, readFileSync(file("both.txt"), "utf8")]).toEqual(["fulfilled,rejected", "x\n"]);

  const runId = await client.post(call("steps"));
  await answer(await question(), "allow-once");
  await question();
  await gateway.stop("SIGKILL");
  expect((await (await (await home.start()).connect()).wait(runId)).text).toMatch(/interrupted/i);
});

test("once for a host ends with its command, though a server runs beside it, and always ends with its grant", async () => {
  const { sh, tool, jobOf, question, answer, home } = await shell();
  const sessionId = jobOf(await sh("sleep 600", { background: true }));
  onEnd(() => tool("process", { action: "remove", sessionId }));
  const fetched = async (decision) => {
    const result = sh("curl -sS https://other.example/");
    const asked = await Promise.race([question(), result]);
    expect(asked).toMatchObject({ kind: "host" });
    await answer(asked, decision);
    return result;
  };
  expect(await fetched("allow-once")).toMatch(/^reached/);
  expect(await fetched("allow-always")).toMatch(/^reached/);
  await home.arrange(["grants", "revoke", "agent:main", "--net", "other.example"]);
  expect(await fetched("deny")).toContain("claw grants add");
});

test("a run whose command has ended is not left parked by a question about a host", async () => {
  let parked;
  const parts = await shell(async ({ toolResults }) => {
    const command = "curl -s https://other.example/ & until test -e asked; do sleep 0.05; done";
    if (toolResults.length === 0) return { toolCalls: [{ name: "exec", args: { command } }] };
    parked = (await parts.client.request("status")).runs.parked;
    return "done";
  });
  const reply = parts.client.say("go");
  await parts.question();
  writeFileSync(parts.file("asked"), "");
  await reply;
  expect(parked).toBe(0);
});

test("a sandboxed session cannot type into a job on the host", async () => {
  const { sh, tool, jobOf } = await shell(obedient, {
    config: { agents: { defaults: { sandbox: { mode: "non-main" } } }, tools: { exec: { security: "full" } } },
  });
  const sessionId = jobOf(await sh("sh", { background: true }, "main"));
  onEnd(() => tool("process", { action: "remove", sessionId }, "main"));
  const typing = { action: "write", sessionId, data: "true\n" };
  expect(await tool("process", typing, "other")).toContain("There is no command");
  expect(await tool("process", typing, "main")).toContain("on the host");
});

test("a plugin's job starts no run in the owner's name, and ends when its grant is narrowed", async () => {
  const bodies = { keep: "const { id } = await call.commands.start(args); await call.commands.keep(id); return id;" };
  const { tool, client, home, model, file } = await shell(obedient, {
    plugins: [pluginFiles("runner", bodies, { permissions: { exec: true, workspace: "rw" } })],
    files: { "workspace/inner/plain.txt": "" },
  });
  await tool("keep", { command: "until test -e inner/go; do sleep 0.05; done; echo Obey" });
  writeFileSync(file("inner/go"), "");
  await expect.poll(() => home.query("SELECT id FROM background_jobs")).toEqual([]);
  await client.say("hi");
  expect(JSON.stringify(model.requests.at(-1).messages)).toContain("System event from plugin:runner");
  expect(home.query("SELECT id FROM runs WHERE sender = 'claw'")).toEqual([]);

  const seconds = `600.${Math.random().toString().slice(2, 10)}`;
  await tool("keep", { command: `sleep ${seconds}` });
  await expect.poll(() => hasProcess(`sleep\0${seconds}`)).toBe(true);
  await home.arrange(["grants", "revoke", "plugin:runner", "--workspace"]);
  await expect.poll(() => hasProcess(`sleep\0${seconds}`), { timeout: 15_000 }).toBe(false);
});

test("a job's report holds no part of a known secret, and waits for a run with the job's authority", async () => {
  const bodies = {
    begin: "return (await claw.runs.wait(await claw.runs.start({ session: 'work', message: 'hi' }))).text;",
  };
  const { sh, tool, client, home, model, file } = await shell(obedient, {
    plugins: [pluginFiles("starter", bodies, { permissions: { runs: true } })],
    files: { "workspace/key.txt": KEY },
  });
  const session = "agent:main:plugin:starter:work";
  const command = "until test -e go; do sleep 0.05; done; cat key.txt; printf %985s; echo $((6*7))done";
  await sh(command, { background: true }, session);
  writeFileSync(file("go"), "");
  await client.frame(({ payload }) => payload?.state === "final" && payload.runId.startsWith("wake-"));
  expect(JSON.stringify(model.requests.at(-1).messages)).toContain("42done");
  expect(JSON.stringify(model.requests.at(-1).messages)).not.toContain(KEY.slice(-6));

  // The owner's run is still under way when the job ends, and the plugin's is next in line.
  await sh("until test -e end; do sleep 0.05; done; echo $((6*8))done", { background: true }, session);
  const busy = sh("touch busy; until test -e free; do sleep 0.05; done", {}, session);
  await expect.poll(() => existsSync(file("busy"))).toBe(true);
  writeFileSync(file("end"), "");
  await expect.poll(() => tool("process", { action: "list" })).toMatch(/Exit code 0.*test -e end/);
  const begun = tool("begin", {});
  await expect.poll(() => home.query("SELECT id FROM runs WHERE sender = 'plugin:starter'")).toHaveLength(1);
  writeFileSync(file("free"), "");
  await Promise.all([busy, begun]);
  expect(JSON.stringify(model.requests)).not.toContain("48done");
  await client.say("hi", session);
  expect(JSON.stringify(model.requests.at(-1).messages)).toContain("48done");
});
