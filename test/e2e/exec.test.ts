// The exec and process tools, through a real gateway and the default container backend.
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { hasProcess, sharedShell, shellScenario } from "../support/exec.ts";
import { call, install, obedient, pluginFiles } from "../support/scenario.ts";

const plainShell = sharedShell();

describe.each([
  ["in the sandbox", {}],
  ["on the host", { agents: { defaults: { sandbox: { mode: "off" } } }, tools: { exec: { security: "full" } } }],
])("%s", (where, config) => {
  const key = "sk-model-0123456789abcdef";
  const shell = sharedShell({ config, key, env: { OPENAI_API_KEY: "sk-env-0123456789" } });

  test("a command shares the workspace with the file tools, and its result says how it ended and as whom", async () => {
    const { sh, tool, file, home } = await shell();
    await tool("write", { path: "sub/in.txt", content: "b\na\n" });
    expect(
      await sh("sort in.txt | tee out.txt; echo $WHO > /dev/stderr; pwd", { workdir: "sub", env: { WHO: "me $x" } }),
    ).toBe(`a\nb\nme $x\n${file("sub")}\n[Exit code 0; agent:main, ${where}]`);
    expect(readFileSync(file("sub/out.txt"), "utf8")).toBe("a\nb\n");
    expect(await sh("cat; exit 3")).toMatch(/\(no output\)\n\[Exit code 3/);
    expect(await sh("printf '\\033[31mred\\033[0m 10%%\\r100%%\\n杭州'")).toMatch(/^100%\n杭州\n/);
    expect(await sh("env")).not.toMatch(/sk-env|sk-model|redacted/);
    expect(await sh("true", { workdir: "missing" })).toMatch(/missing/);
    expect(home.query("SELECT target FROM audit WHERE action LIKE 'exec.%' AND target = 'env'")).toHaveLength(1);
  });

  test("a time-out, /stop and kill -9 of the gateway each end the whole process tree", async () => {
    const { sh, client, gateway } = await shellScenario({ config });
    const mark = () => `600.${Math.random().toString().slice(2, 10)}`;
    const [timed, stopped, orphaned] = [mark(), mark(), mark()];
    const tree = (seconds) => `setsid sleep ${seconds} & (sleep ${seconds} &); echo started; sleep ${seconds}`;
    expect(await sh(tree(timed), { timeout: 2 })).toMatch(/started\n\[Stopped: it reached its time limit of 2 s/);
    await expect.poll(() => hasProcess(`sleep\0${timed}`)).toBe(false);

    await client.post(call("exec", { command: tree(stopped), yieldMs: 60_000 }));
    await expect.poll(() => hasProcess(`sleep\0${stopped}`)).toBe(true);
    await client.say("/stop");
    await expect.poll(() => hasProcess(`sleep\0${stopped}`)).toBe(false);

    await sh(`sleep ${orphaned}`, { background: true });
    await expect.poll(() => hasProcess(`sleep\0${orphaned}`)).toBe(true);
    await gateway.stop("SIGKILL");
    await expect.poll(() => hasProcess(`sleep\0${orphaned}`)).toBe(false);
  });

  test("a terminal takes typed text and keys", async () => {
    const { sh, tool, jobOf } = await shell();
    const sessionId = jobOf(
      await sh("test -t 0 && stty size; read name; echo hello $name; sleep 600", { pty: true, background: true }),
    );
    const log = () => tool("process", { action: "log", sessionId });
    await expect.poll(log).toContain("30 120");
    await tool("process", { action: "send-keys", sessionId, literal: "Annx", keys: ["BSpace"] });
    await tool("process", { action: "submit", sessionId });
    await expect.poll(log).toContain("hello Ann\n");
    await tool("process", { action: "send-keys", sessionId, keys: ["C-c"] });
    await expect.poll(log).toMatch(/Exit code 130|SIGINT/);
  });

  test("a known secret that a command prints in pieces is in no request or transcript", async () => {
    const { sh, model, home, file } = await shell();
    writeFileSync(file("key.txt"), key);
    expect(await sh("head -c 12 key.txt; sleep 0.8; tail -c +13 key.txt")).toMatch(/^\[redacted\]\n/);
    expect(
      JSON.stringify([model.requests.map(({ body }) => body), home.query("SELECT body FROM entries")]),
    ).not.toContain(key.slice(0, 12));
  });
});

test("long output is clipped with a way to read all of it, and endless output is stopped", async () => {
  const { sh, tool } = await plainShell();
  const clipped = await sh("seq 100000");
  expect(clipped).toMatch(/^1\n2\n[\s\S]*characters are left out[\s\S]*\n100000\n\[Exit code 0/);
  expect(clipped.length).toBeLessThan(31_000);
  const readOn = JSON.parse(/process (\{.*\})/.exec(clipped)[1]);
  expect(await tool("process", { ...readOn, offset: 49_999, limit: 2 })).toMatch(/^50000\n50001\n\[2 of 100000 lines/);
  expect(await sh("yes", { yieldMs: 80_000 })).toMatch(/Stopped: its output passed the limit of 16 MiB/);
  expect(await sh("echo next")).toMatch(/^next/);
});

test("with process denied, a command is waited for however long it takes", async () => {
  const { sh } = await plainShell(obedient, { config: { tools: { deny: ["process"] } } });
  expect(await sh("cat; sleep 0.5; echo done", { background: true, yieldMs: 1 })).toMatch(/^done\n\[Exit code 0/);
});

describe("a background job", () => {
  test("goes on after yieldMs, takes input, and can be polled, listed, killed and removed", async () => {
    const { sh, tool, jobOf } = await plainShell();
    const sessionId = jobOf(await sh("echo ready; tr a-z A-Z", { yieldMs: 100 }));
    const other = jobOf(await sh("sleep 600", { background: true }));
    const written = await tool("process", { action: "write", sessionId, data: "shout\n", eof: true });
    expect(written + (await tool("process", { action: "poll", sessionId, timeout: 60_000 }))).toMatch(
      /SHOUT[\s\S]*Exit code 0/,
    );
    expect(await tool("process", { action: "list" })).toMatch(
      new RegExp(`${sessionId}: Exit code 0.*\n${other}: running`),
    );
    expect(await tool("process", { action: "clear", sessionId: other })).toMatch(/No ended command/);
    expect(await tool("process", { action: "kill", sessionId: other })).toMatch(/Stopped: it was killed/);
    await tool("process", { action: "remove", sessionId: other });
    expect(await tool("process", { action: "poll", sessionId: other })).toMatch(/There is no command/);
  });

  test("with no terminal takes Enter as the end of a line, and a paste as plain text", async () => {
    const { sh, tool, jobOf } = await plainShell();
    const sessionId = jobOf(await sh("read line; echo got $line.", { background: true }));
    await tool("process", { action: "paste", sessionId, text: "four" });
    await tool("process", { action: "submit", sessionId });
    await expect.poll(() => tool("process", { action: "log", sessionId })).toMatch(/^got four\.\n/);
  });

  test("that ends just before it is kept is still reported", async () => {
    const late = `const { id } = await call.commands.start({ command: "echo $((6*7))done" });
      while (!(await call.commands.list())[0].end) await new Promise((resolve) => setTimeout(resolve, 20));
      await call.commands.keep(id);
      return id;`;
    const { tool, home } = await plainShell();
    await install(home, pluginFiles("late", { late }, { permissions: { exec: true } }));
    await tool("late", {});
    await expect.poll(() => JSON.stringify(home.query("SELECT text FROM system_events"))).toContain("42done");
  });

  test("reports its end once, also when a crash of the gateway ended it", async () => {
    const { sh, client, gateway, home, model, file, jobOf } = await shellScenario();
    const id = jobOf(await sh("until test -e go; do sleep 0.05; done; echo built", { background: true }));
    writeFileSync(file("go"), "");
    await client.frame(({ payload }) => payload?.state === "final" && payload.runId.startsWith("wake-"));
    expect(JSON.stringify(model.requests.at(-1).messages)).toMatch(
      new RegExp(`System event from agent:main.*${id}.*Exit code 0.*built`),
    );

    const lost = jobOf(await sh("sleep 600", { background: true }));
    await gateway.stop("SIGKILL");
    await (await (await home.start()).connect()).say("hi");
    expect(JSON.stringify(model.requests.at(-1).messages).match(/ended by a restart/g)).toHaveLength(1);
    expect(JSON.stringify(model.requests.at(-1).messages)).toContain(`${lost} (sleep 600) was ended by a restart`);
    expect(home.query("SELECT id FROM runs WHERE sender = 'claw'")).toHaveLength(1);
  });
});

test("the model cannot leave the sandbox or widen policy by asking, and each agent has its own settings", async () => {
  const list = [
    { id: "main" },
    { id: "reader", workspace: "workspace", sandbox: { workspaceAccess: "ro" } },
    { id: "none", tools: { exec: { security: "deny" } } },
    { id: "desk", sandbox: { mode: "non-main" }, tools: { exec: { security: "full" } } },
  ];
  const { sh, home, file } = await plainShell(obedient, { config: { agents: { list } } });
  const outside = join(home.user, "outside.txt");
  for (const wish of [{ elevated: true }, { host: "gateway", security: "full", ask: "off" }]) {
    expect(await sh(`touch ${outside}`, wish)).toContain("tools.elevated");
  }
  await sh(`touch ${outside}`);
  expect(existsSync(outside)).toBe(false);
  expect(await sh("echo x >> SOUL.md")).toMatch(/Read-only file system/);
  expect(await sh("touch made", {}, "agent:reader:main")).toMatch(/Read-only file system/);
  expect(await sh("true", { security: "full" }, "agent:none:main")).toMatch(/security is deny/);
  expect(await sh("true", { security: "deny" })).toMatch(/security is deny/);
  expect(await sh("true", {}, "agent:desk:other")).toContain("in the sandbox");
  expect(await sh(`touch ${outside}`, {}, "agent:desk:main")).toContain("on the host");
  expect([existsSync(outside), existsSync(file("made"))]).toEqual([true, false]);
});

test("a plugin's commands run as the plugin, and as the agent only with control, which no install gives", async () => {
  const run = `const { id } = await call.commands.start(args);
    const { job, text } = await call.commands.read(id, { waitMs: 60000 });
    return text + job.principal;`;
  const bodies = { run, peek: "return (await call.commands.read(args.id)).text;" };
  const plugins = [
    pluginFiles("runner", bodies, { permissions: { exec: true, control: true } }),
    pluginFiles("bare", { plain: run }),
  ];
  const { sh, tool, home, file, jobOf } = await plainShell(obedient, {
    plugins,
    files: { "workspace/plain.txt": "plain words" },
  });
  expect(await tool("plain", { command: "true" })).toContain("claw grants add plugin:bare --exec");
  const id = jobOf(await sh("echo mine > ~/note; echo secret output; sleep 600", { background: true }));
  const reading = { command: `cat ${file("plain.txt")} ~/note` };
  expect(await tool("run", reading)).toMatch(/plain\.txt: No such file[\s\S]*note: No such file[\s\S]*plugin:runner$/);
  expect(await tool("peek", { id })).toMatch(/There is no command/);
  expect(await tool("run", { command: "true", host: "gateway" })).toMatch(/Only the agent's own commands/);
  expect(await tool("run", { ...reading, asAgent: true })).toContain("claw grants add plugin:runner --control");

  await home.arrange(["grants", "add", "plugin:runner", "--control"]);
  expect(await tool("run", { ...reading, asAgent: true })).toBe("plain wordsmine\nagent:main");
});
