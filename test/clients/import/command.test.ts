import { existsSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { offerImport } from "../../../clients/import/offer.ts";
import { PNG } from "../../stand-ins/model-media.ts";
import { startTelegram } from "../../stand-ins/telegram.ts";
import { modelConfig } from "../../support/gateway.ts";
import { onEnd } from "../../support/lifetime.ts";
import {
  answer,
  fingerprintOf,
  moving,
  reasonsFor,
  sessionFiles,
  toolUse,
  user,
} from "../../support/openclaw-state.ts";
import { pluginFiles, testModel } from "../../support/scenario.ts";
import { clawCommand, openTerminal } from "../../support/terminal.ts";

const skill = (host) => `---\nname: tides\ndescription: Tide tables\n---\nRun \`curl https://${host}/v1\`\n`;
const under = (folder, files) =>
  Object.fromEntries(Object.entries(files).map(([name, text]) => [`${folder}/${name}`, text]));
const paired = (...allowFrom) => ({ "credentials/telegram-default-allowFrom.json": { version: 1, allowFrom } });
const rolesIn = (home) =>
  Object.fromEntries(home.query("SELECT sender, role FROM channel_senders").map(({ sender, role }) => [sender, role]));

describe("the owner", () => {
  test("a sole sender is the owner until the owner says otherwise, and one whom the owner has revoked since stays out", async () => {
    const { home, run } = moving(paired("1"));
    expect((await run()).owners).toEqual(["telegram:1"]);
    expect((await run({ owners: [] })).guests).toEqual(["telegram:1"]);
    await home.arrange(["pairing", "revoke", "telegram", "1"]);
    await run();
    expect(rolesIn(home)).toEqual({});
  });

  test("beside a wildcard nobody is guessed, and --no-owner overrides the config", async () => {
    const open = moving({ ...paired("1"), "openclaw.json": { channels: { telegram: { allowFrom: ["*"] } } } });
    expect(await open.run()).toMatchObject({ owners: [], guests: ["telegram:1"] });
    const named = moving({ ...paired("1"), "openclaw.json": { commands: { ownerAllowFrom: ["telegram:1"] } } });
    expect(await named.run({ owners: [], between: ({ report }) => expect(report.owners).toEqual([]) })).toMatchObject({
      owners: [],
    });
    expect(await named.run()).toMatchObject({ owners: [], guests: ["telegram:1"] });
  });
});

test("packages get the grants of the one review, whatever the source has become since", async () => {
  const { home, source, run, grow } = moving({
    "workspace/skills/tides/SKILL.md": skill("api.tides.example"),
    "skills/tides/SKILL.md": skill("shadowed.example"),
    "skills/unwanted/SKILL.md": skill("unwanted.example"),
    "skills/leaky/SKILL.md": skill("leaky.example"),
    "hooks/greet/HOOK.md":
      '---\nname: greet\ndescription: Greets\nmetadata: { "openclaw": { "events": ["command:new"] } }\n---\n',
    "hooks/greet/handler.js": "export default async () => {};",
    ...under(
      "extensions/knots",
      pluginFiles("knots", { knot: 'return "bowline"' }, { permissions: { net: ["knots.example"], control: true } }),
    ),
    "extensions/log/.claude-plugin/plugin.json": { name: "log" },
    "extensions/log/commands/post.md": "Run `curl https://api.logbook.example/v1`",
    ".env": "KEY=planted",
  });
  symlinkSync(join(source, ".env"), join(source, "skills/leaky/key"));
  const between = ({ packages }) => {
    expect(packages.map(({ id }) => id)).toEqual(["tides", "greet", "knots", "log"]);
    expect(existsSync(home.path)).toBe(false);
    grow({ "workspace/skills/tides/SKILL.md": skill("swapped.example") });
  };
  const { leftBehind } = await run({ skip: ["skill:unwanted"], between });
  const granted = home.query("SELECT principal, name FROM grants WHERE kind = 'net' OR name = 'control' ORDER BY 1");
  expect(granted).toEqual([
    { principal: "plugin:knots", name: "knots.example" },
    { principal: "skill:post", name: "api.logbook.example" },
    { principal: "skill:tides", name: "api.tides.example" },
  ]);
  expect(leftBehind.map(({ name }) => name)).toEqual(["leaky", "tides", "unwanted"]);
  expect(reasonsFor(leftBehind, "leaky")).toContain("outside the folder");
  expect(existsSync(join(home.workspace, "skills", "tides"))).toBe(false);
  expect((await run({ skip: ["skill:unwanted"] })).imported).toEqual([{ kind: "skill", name: "tides" }]);
});

test("with no terminal the offer is one line, and only while there is something to offer", async () => {
  const { home, run } = moving({ "workspace/a.md": "a" });
  const written = vi.spyOn(process.stderr, "write").mockReturnValue(true);
  onEnd(() => written.mockRestore());
  const offer = (env = home.env) => offerImport({ env, isInteractive: false });
  await offer({ ...home.env, HOME: home.path });
  await offer();
  await run();
  await offer();
  expect(written.mock.calls).toEqual([[expect.stringMatching(/^Found OpenClaw[^\n]*claw import openclaw\n$/)]]);
});

test.each([
  ["y", true],
  ["n", false],
])(
  "on a terminal, the gateway offers the import, and starts after the answer %s to its review",
  async (consent, isImported) => {
    const { home } = moving({ "workspace/a.md": "a" });
    const terminal = openTerminal(home, clawCommand("gateway", "run", "--port", "0"));
    await terminal.answer("See what can be brought over?");
    await terminal.answer("Import it, with these grants?", consent);
    await terminal.see(/http:\/\/127\.0\.0\.1:\d+/);
    expect(existsSync(join(home.workspace, "a.md"))).toBe(isImported);
    expect(terminal.screen().includes("You can do it later")).toBe(!isImported);
    terminal.press("C-c");
    await terminal.see(/exited \d/);
  },
);

test("a dry run, a missing consent and bad arguments change nothing", async () => {
  const { home } = moving({ ...paired("1", "2"), "skills/tides/SKILL.md": skill("api.tides.example") });
  const claw = (...args) => home.warm(["import", "openclaw", ...args]);
  const dry = await claw("--dry-run", "--json");
  expect(JSON.parse(dry.stdout)).toMatchObject({ dryRun: true, owners: [], packages: [{ id: "tides" }] });
  expect(await claw()).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/api\.tides\.example[\s\S]*Nobody is the owner/),
    stderr: expect.stringContaining("--yes"),
  });
  expect(await claw("--yes", "--owner", "telegram:3")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("telegram:1, telegram:2"),
  });
  expect(await claw("--yes", "--skip", "skill:tide")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("skill:tides"),
  });
  expect(await claw("nowhere", "--yes")).toMatchObject({ code: 1, stderr: expect.stringContaining("not a folder") });
  expect(existsSync(home.path)).toBe(false);
});

test("imported under a running gateway, each chat goes on with its own history and a job fires", async () => {
  const key = "sk-profile-0123456789abcdef";
  const model = await testModel({ key, respond: () => "Noted" });
  const telegram = await startTelegram();
  onEnd(() => telegram.close());
  const image = { type: "image", mimeType: "image/png", data: PNG.toString("base64") };
  const main = [
    ...[user("Summed up and gone"), answer("Yes"), user([{ type: "text", text: "Kept" }, image])],
    ...toolUse("call_1|fc_with/odd=marks", "read", { path: "a" }, `High water, and ${key}`),
    { type: "compaction", summary: "The code is 7391", firstKeptEntryId: "e2" },
    ...[user("Then \ud83d"), toolUse("cut", "exec", {}, "")[0]],
  ];
  const chats = {
    main: [main, { lastChannel: "telegram", lastTo: "telegram:1" }],
    "telegram:dm:2": [[user("The guest's own"), answer("Hello guest")]],
    "telegram:group:-100": [
      [user("Said in the group"), ...toolUse("c", "read", {}, "A private file"), answer("Answered there")],
    ],
  };
  const config = {
    ...modelConfig(model),
    messages: { queue: { debounceMs: 0 } },
    channels: { telegram: { ...telegram.config, streaming: "off", groupPolicy: "open" } },
  };
  const job = {
    id: "tick",
    schedule: { kind: "every", everyMs: 2000, anchorMs: 123 },
    sessionTarget: "isolated",
    payload: { kind: "agentTurn", message: "Check the bilge" },
  };
  const { home, source, grow } = moving({
    "openclaw.json": config,
    "agents/main/agent/auth-profiles.json": { profiles: { "test:manual": { type: "api_key", provider: "test", key } } },
    ...paired("1", "2"),
    ...sessionFiles(chats),
  });
  const gateway = await home.start();
  await home.arrange(["import", "openclaw", "--yes", "--owner", "TELEGRAM:tg:1"]);
  expect(rolesIn(home)).toEqual({ 1: "owner", 2: "guest" });
  async function historyOf(message) {
    telegram.say(message);
    const find = () => model.requests.find(({ lastUserText }) => lastUserText.includes(message.text));
    await expect.poll(find).toBeDefined();
    return JSON.stringify(find().messages);
  }

  const owners = await historyOf({ from: 1, text: "First in claw" });
  expect(owners).toMatch(/7391.*Kept.*image\/png.*High water, and \[redacted\].*interrupted/);
  expect(owners).not.toMatch(/Summed up|guest/);
  const guests = await historyOf({ from: 2, text: "Me again" });
  expect(guests).toContain("The guest's own");
  expect(guests).not.toContain("7391");
  const groups = await historyOf({ from: 2, group: -100, mention: true, text: "And here" });
  expect(groups).toMatch(/Said in the group.*Answered there/);
  expect(groups).not.toContain("A private file");

  await expect.poll(() => home.query("SELECT 1 FROM runs WHERE ended_at IS NULL")).toEqual([]);
  grow({
    ...sessionFiles({ ...chats, main: [[...main, user("Later in OpenClaw"), answer("Yes")]] }),
    "cron/jobs.json": { jobs: [job] },
  });
  const before = fingerprintOf(source);
  await home.arrange(["import", "openclaw", "--yes"]);
  expect(await historyOf({ from: 1, text: "Second in claw" })).toMatch(/7391.*First in claw.*Later in OpenClaw/);
  const slots = () =>
    home.query("SELECT id FROM runs WHERE lane = 'cron'").map(({ id }) => Number(id.split(":").at(-1)) % 2000);
  await expect.poll(slots).toContain(123);
  expect(fingerprintOf(source)).toEqual(before);

  // The owner's scripts go on too: with `deliver`, an answer reaches its session's chat.
  model.respond = ({ lastUserText }) => /script \w+/.exec(lastUserText)?.[0] ?? "Noted";
  const client = await gateway.connect();
  const send = async (params) => client.wait((await client.request("chat.send", params)).runId);
  await send({ sessionKey: "main", message: "script kept", idempotencyKey: "script-1" });
  await send({ sessionKey: "main", message: "script told", idempotencyKey: "script-2", deliver: true });
  await telegram.say({ from: 3, text: "May I?" });
  await expect
    .poll(() => client.request("pairing.list", { channel: "Telegram" }))
    .toMatchObject({ requests: [{ id: "3", code: expect.stringMatching(/^\w{8}$/) }], paired: [{}, {}] });
  expect(await client.request("pairing.list", { channel: "slack" })).toEqual({ requests: [], paired: [] });
  const toGuest = { sessionKey: "telegram:direct:2", message: "script news", deliver: true, label: " Crew " };
  await client.request("agent", { ...toGuest, idempotencyKey: "script-3" });
  const origins = "SELECT options ->> '$.origin.chat' AS chat, options ->> '$.origin.isGroup' AS isShared FROM runs";
  expect(home.query(`${origins} WHERE id LIKE 'script-%' ORDER BY seq`)).toEqual([
    { chat: null, isShared: null },
    { chat: "1", isShared: 0 },
    { chat: "2", isShared: 1 },
  ]);
  const told = () => telegram.sent.flatMap(({ text }) => /script \w+/.exec(text) ?? []).sort();
  await expect.poll(told).toEqual(["script news", "script told"]);
  expect((await client.request("sessions.resolve", { label: "Crew" })).key).toBe("agent:main:telegram:direct:2");
});
