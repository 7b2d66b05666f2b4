// The allowlist, approvals of commands and the audit log, as the CLI, OpenClaw's clients and the web chat see them.
import { chmodSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { textsOf, useBrowser } from "../support/browser.ts";
import { createHome, startGateway } from "../support/gateway.ts";
import { shared } from "../support/lifetime.ts";
import { buttonOf, openChat } from "../support/web-chat.ts";

const newPage = useBrowser();
const bareGateway = shared(startGateway);
const json = async (home, ...args) => JSON.parse((await home.warm([...args, "--json"])).stdout);
const check = async (home, command, ...options) =>
  JSON.parse((await home.warm(["approvals", "check", "--json", ...options, "--", command])).stdout);
const eventOf = async (client, name) => (await client.frame(({ event }) => event === name)).payload;

test("with no gateway, adding and removing a program changes what check says, and the audit log has both", async () => {
  const config = { agents: { list: [{ id: "main" }, { id: "locked", tools: { exec: { security: "deny" } } }] } };
  const home = createHome({ config, files: { "workspace/ls": "#!/bin/sh\n" } });
  chmodSync(join(home.workspace, "ls"), 0o755);
  const allowlist = (...args) => home.warm(["approvals", "allowlist", ...args]);

  expect(await check(home, "ls 2>&1 | head")).toEqual({ decision: "ask", reason: expect.stringContaining("bin/ls") });
  expect((await allowlist("add", "ls")).stdout).toMatch(/^Allowed (\/usr)?\/bin\/ls/);
  const [listed, lookAlike, locked, missing, inWorkspace] = await Promise.all([
    check(home, "ls 2>&1 | head"),
    check(home, "./ls"),
    check(home, "ls", "--agent", "locked"),
    allowlist("add", "git status"),
    allowlist("add", join(home.workspace, "ls")),
  ]);
  expect([listed, lookAlike, locked].map(({ decision }) => decision)).toEqual(["allow", "ask", "deny"]);
  expect(missing).toMatchObject({ code: 1, stderr: expect.stringContaining("no arguments") });
  expect(inWorkspace).toMatchObject({ code: 1, stderr: expect.stringContaining("An agent could change") });
  expect((await json(home, "approvals", "allowlist", "list")).allowlist).toHaveLength(1);
  expect((await allowlist("remove", "ls")).code).toBe(0);
  expect((await check(home, "ls")).decision).toBe("ask");

  const { entries } = await json(home, "audit", "--action", "allowlist", "--since", "1h", "--decision", "allow");
  expect(entries.map(({ action }) => action)).toEqual(["allowlist.add", "allowlist.remove"]);
  expect(await json(home, "audit", "verify")).toEqual({ ok: true, rows: 2, head: `2:${entries[1].hash}` });
  const cut = await home.warm(["audit", "verify", "--head", `3:${entries[1].hash}`]);
  expect(cut).toMatchObject({ code: 1, stderr: expect.stringContaining("Row 3") });
});

test("a client's request is announced, listed in full, and answered only with the approvals scope", async () => {
  const gateway = await bareGateway();
  const [client, writer] = await Promise.all([gateway.connect(), gateway.connect({ scopes: ["operator.write"] })]);
  const command = `echo ${"long ".repeat(300)}\nrm\u200b x`;
  const params = { id: "Job-1", command, cwd: "/srv", host: "gateway", nodeId: null, env: { A: "b" }, twoPhase: true };
  expect(await client.request("exec.approval.request", params)).toMatchObject({ status: "accepted", id: "Job-1" });
  const request = { command: command.replace("\u200b", "⟨U+200B⟩"), cwd: "/srv", host: "gateway" };
  expect(await eventOf(client, "exec.approval.requested")).toMatchObject({ id: "Job-1", request });
  expect((await gateway.home.warm(["approvals", "list"])).stdout).toContain(
    `outside the sandbox, in /srv\n  with A="b"\n  │ echo ${"long ".repeat(300)}\n  │ rm⟨U+200B⟩ x`,
  );

  const answer = { id: "Job-1", decision: "allow-always" };
  expect((await writer.send("exec.approval.resolve", answer)).ok).toBe(false);
  expect((await client.send("exec.approval.request", { ...params, command: "other" })).ok).toBe(false);
  const waiting = client.request("exec.approval.waitDecision", { id: "Job-1" });
  await client.request("exec.approval.resolve", answer);
  expect(await waiting).toMatchObject(answer);
  expect(await eventOf(client, "exec.approval.resolved")).toMatchObject({ ...answer, request });
  expect((await client.send("exec.approval.resolve", answer)).error.code).toBe("APPROVAL_NOT_FOUND");
  expect(writer.events("exec.approval.requested")).toEqual([]);
  expect(await client.request("exec.approval.request", { command, timeoutMs: 1 })).toMatchObject({ decision: null });
});

test("setting the approvals file changes the allowlist, unless it is stale or would lose a restriction", async () => {
  const gateway = await bareGateway();
  const client = await gateway.connect();
  const set = (allowlist, baseHash = undefined, extra = {}) =>
    client.send("exec.approvals.set", { file: { version: 1, agents: { default: { allowlist } }, ...extra }, baseHash });
  const empty = await client.request("exec.approvals.get");
  expect(empty).toMatchObject({ exists: false, file: { defaults: { security: "allowlist", ask: "on-miss" } } });

  const { hash, file } = (await set([{ pattern: "/**/ls", args: ["-l"] }])).payload;
  expect((await set([], empty.hash)).error.message).toContain("baseHash");
  expect((await set([])).error.message).toContain("baseHash");
  expect((await set([{ pattern: "ls" }], hash)).error.message).toContain("not a path");
  expect((await set([], hash, { defaults: { security: "deny" } })).error.message).toContain("tools.exec.security");
  const [{ id, pattern }] = file.agents.main.allowlist;
  expect((await set([{ id, pattern }], hash)).payload.hash).toBe(hash);
  const verdicts = await Promise.all(["ls -l", "ls -R"].map((command) => check(gateway.home, command)));
  expect(verdicts.map(({ decision }) => decision)).toEqual(["allow", "ask"]);
});

test('the web chat shows a command as text with its place, and offers "always" only where it counts', async () => {
  const { page, gateway } = await openChat(await newPage(), { respond: () => "hello" });
  const client = await gateway.connect();
  const ask = (id) =>
    client.request("exec.approval.request", {
      id,
      command: "echo <b>a</b>\u202e\nls",
      host: "sandbox",
      twoPhase: true,
    });
  await ask("one");
  await textsOf(page.locator(".approval .command")).toEqual(["echo <b>a</b>⟨U+202E⟩\nls"]);
  await textsOf(page.locator(".approval strong")).toEqual(["In the sandbox"]);
  await textsOf(page.locator(".approval button")).toEqual(["Allow once", "Always allow", "Deny"]);

  gateway.home.query("UPDATE approvals SET always = 'never' RETURNING id");
  await page.reload();
  await textsOf(page.locator(".approval button")).toEqual(["Allow once", "Deny"]);
  await buttonOf(page, "Deny").click();
  expect(await client.request("exec.approval.waitDecision", { id: "one" })).toMatchObject({ decision: "deny" });
});
