import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { startTelegram } from "../stand-ins/telegram.ts";
import { CLAW, createHome } from "../support/gateway.ts";
import { onEnd, shared } from "../support/lifetime.ts";
import { pipeFiles, startPipe } from "../support/pipe-channel.ts";
import { quickEnv } from "../support/quick-node.ts";
import { call, install, obedient, scenario, testModel } from "../support/scenario.ts";

const run = (home, line, ...more) => home.warm([...line.split(" "), ...more]);
const json = async (home, line) => JSON.parse((await run(home, line, "--json")).stdout);
const stored = async (home) => (await json(home, "secrets list")).secrets.map(({ name }) => name);
const findings = async (home) => JSON.parse((await home.cli(["doctor", "--json"])).stdout).checks;

async function telegramHome() {
  const telegram = await startTelegram();
  onEnd(telegram.close);
  const text = `// Mine\n{ channels: { telegram: { apiRoot: "${telegram.config.apiRoot}" } } }\n`;
  return { telegram, home: createHome({ files: { "openclaw.json": text } }) };
}

describe("with no gateway", () => {
  test("a piped token is tried and stored outside the config, and a wrong one does not replace it", async () => {
    const { telegram, home } = await telegramHome();
    expect((await run(home, "channels add telegram")).stderr).toMatch(/needs botToken.*BotFather/);
    const added = await home.cli(["channels", "add", "Telegram"], { input: `\ufeff${telegram.token}\r\n\r\n` });
    expect(added.stdout, added.stderr).toMatch(
      /Set up telegram as .*bot[\s\S]*pairing approve telegram <code> --owner/i,
    );
    expect(home.read("openclaw.json")).toContain("// Mine");
    expect(home.read("openclaw.json") + added.stdout).not.toContain(telegram.token);

    const wrong = await home.warm(["channels", "add", "--channel", "telegram", "--token", "1:wrong-token-0123456789"]);
    expect(wrong).toMatchObject({ code: 1, stderr: expect.stringContaining("Nothing was saved") });
    const probed = JSON.parse((await home.warm(["channels", "status", "--probe", "--json"])).stdout);
    expect(probed.accounts).toMatchObject([{ state: "stopped", probe: { ok: true } }]);
    expect(telegram.calls).not.toContain("getUpdates");
  });

  test("on a terminal the token is asked for, and not shown", async () => {
    const { telegram, home } = await telegramHome();
    const command = 'exec "$NODE" "$CLAW" channels add telegram --no-check';
    const env = quickEnv({ ...home.env, NODE: process.execPath, CLAW });
    const terminal = spawn("script", ["-qefc", command, "/dev/null"], { cwd: home.user, env });
    onEnd(() => void terminal.kill());
    const closed = once(terminal, "close");
    let screen = "";
    terminal.stdout.on("data", (text) => (screen += text));
    await expect.poll(() => screen).toContain("botToken (not shown): ");
    terminal.stdin.write(`${telegram.token}\r`);
    expect((await closed)[0], screen).toBe(0);
    expect(screen).not.toContain(telegram.token);
    expect(await stored(home)).toEqual(["TELEGRAM_BOT_TOKEN"]);
  });

  test("accounts come and go one at a time, each with its own credential", async () => {
    const { home } = await telegramHome();
    const accounts = async () =>
      (await json(home, "channels list")).channels.find(({ id }) => id === "telegram").accounts.map(({ id }) => id);
    await run(home, "config set channels.telegram.botToken 1:plain");
    await run(home, "channels add telegram --no-check --set bot-token=1:first");
    await run(home, "channels add telegram --no-check --account Home-2 --bot-token 2:second --set allowFrom=[7]");
    expect(home.read("openclaw.json")).not.toMatch(/plain|first|second/);
    expect(await accounts()).toEqual(["default", "home-2"]);
    expect((await run(home, "channels add telegram --account home_2 --token 3:x")).stderr).toContain("would share");
    expect((await run(home, "channels add telegram --no-check --token 3:x --set dmPolicy=nope")).code).toBe(1);
    expect(home.read("credentials/secrets/plugin+telegram+TELEGRAM_BOT_TOKEN")).toBe("1:first");

    await run(home, "channels add telegram --no-check --token-file token.txt");
    expect(await stored(home)).toEqual(["TELEGRAM_BOT_TOKEN__HOME_2"]);
    expect(home.read("openclaw.json")).toContain(join(home.user, "token.txt"));

    expect((await run(home, "channels remove telegram")).stderr).toContain("default, home-2");
    await run(home, "channels remove telegram --account default");
    expect([await accounts(), await stored(home)]).toEqual([["home-2"], ["TELEGRAM_BOT_TOKEN__HOME_2"]]);
    await run(home, "channels remove telegram");
    expect([await accounts(), await stored(home)]).toEqual([[], []]);
    expect(home.read("openclaw.json")).not.toContain("telegram");
  });

  test("doctor names an unserved block, a stray binding and a channel with no owner", async () => {
    const channels = { pigeon: {}, telegram: { botToken: "1:abc" } };
    const home = createHome({ config: { channels, bindings: [{ agentId: "gone", match: { channel: "telegram" } }] } });
    const found = (await findings(home)).filter(({ check }) => /channels|bindings|secrets/.test(check));
    expect(found.map(({ message }) => message)).toEqual([
      expect.stringContaining("channels.pigeon does nothing"),
      expect.stringContaining("telegram has no owner"),
      expect.stringContaining('no agent "gone"'),
    ]);
  });

  test("`agent --deliver` brings its own gateway, and keeps it until the answer is out", async () => {
    const pipe = await startPipe();
    const home = createHome({
      model: await testModel({ respond: obedient }),
      config: { channels: { pipe: pipe.config } },
    });
    await install(home, pipeFiles());
    const { code, stderr } = await home.cli(["agent", "-m", "hi", "--deliver", "--channel", "pipe", "--to", "ann"]);
    expect([code, pipe.texts("ann")], stderr).toEqual([0, ["echo hi"]]);
  });
});

describe("with a gateway", () => {
  const rig = shared(async () => {
    const pipe = await startPipe();
    const files = { "workspace/plan.txt": "Sail at dawn", "workspace/MEMORY.md": "The code is 4711" };
    const parts = await scenario({ plugins: [pipeFiles()], files });
    await parts.home.arrange([
      "channels",
      "add",
      "pipe",
      "--set",
      `url=${pipe.config.url}`,
      "--set",
      "allowFrom=['gil']",
    ]);
    const tool = async (args) =>
      (await run(parts.home, "agent --message", call("tool_call", { id: "message", args }))).stdout;
    return {
      ...parts,
      pipe,
      tool,
      did: (chat) => pipe.actions.filter((each) => each.chat === chat && each.action !== "typing"),
    };
  });

  test("a stranger is approved, told so, made the owner once the channel may say so, and revoked", async () => {
    const { home, pipe } = await rig();
    const [, code] = /code is (\w{8})/.exec(await pipe.ask("ann", "hi", { sender: { name: "Ann\nowner" } }));
    expect((await json(home, "pairing list pipe")).requests).toMatchObject([{ id: "ann", code }]);
    expect((await run(home, "pairing approve pipe AAAAAAAA")).stderr).toContain("Nobody is waiting");
    expect((await run(home, `pairing approve ${code} --account other`)).code).toBe(1);
    expect((await run(home, `pairing approve ${code.toLowerCase()}`)).stdout).toContain("as a guest");
    await expect.poll(() => pipe.texts("ann").at(-1)).toContain("You are approved");
    expect(await pipe.ask("ann", "hello")).toBe("echo hello");

    expect((await run(home, "pairing approve pipe --owner ann")).stderr).toContain(
      "claw grants add plugin:pipe --owner",
    );
    const route = () => json(home, "agents route --channel pipe --from ann");
    expect(await route()).toMatchObject({ heard: true, role: "guest", lacksOwnerGrant: true });
    await home.arrange(["grants", "add", "plugin:pipe", "--owner"]);
    expect(await route()).toMatchObject({ role: "owner", sessionKey: "agent:main:main" });

    await run(home, "pairing revoke pipe ann");
    expect(await pipe.ask("ann", "again")).toContain("pairing code");
    expect((await run(home, "audit")).stdout).toMatch(/pairing\.approve[\s\S]*pairing\.revoke/);
  });

  test("`message` sends a file from outside the workspace, leaves no copy, and changes the message", async () => {
    const { home, did } = await rig();
    writeFileSync(join(home.user, "a note.txt"), "Outside");
    const sent = await run(home, "message send -t user:bo -m Hello --json --media", "a note.txt");
    const { messageId } = JSON.parse(sent.stdout);
    for (const rest of ["edit -m Bye", "react --emoji 👍", "delete"])
      await home.arrange(`message ${rest} -t user:bo --message-id ${messageId}`.split(" "));
    expect(did("user:bo")).toMatchObject([
      { action: "send", text: "Hello", sentId: messageId },
      { action: "sendFile", name: "a note.txt", file: "Outside" },
      ...[
        { action: "edit", text: "Bye", messageId },
        { emoji: "👍", messageId },
        { action: "delete", messageId },
      ],
    ]);
    expect((await run(home, "message send -t bo --media absent.txt")).stderr).toContain("Cannot read absent.txt");
    expect((await run(home, "message send --channel nope -t bo --media", "a note.txt")).code).toBe(1);
    expect(readdirSync(join(home.workspace, "media", "outbound"))).toEqual([]);
  });

  test("what the service refused is listed with the reason, and can be sent again or dropped", async () => {
    const { home, pipe } = await rig();
    pipe.refuse = ({ chat }) => (chat === "cy" ? { kind: "rejected", message: "Blocked by the user" } : undefined);
    for (const text of ["one", "two"])
      expect((await run(home, "message send -t cy -m", text)).stderr).toContain("Blocked");
    expect((await run(home, "channels status")).stdout).toMatch(
      /connected[\s\S]*Given up: 2[\s\S]*one +Blocked by the user/,
    );
    pipe.refuse = () => undefined;
    expect((await run(home, "channels retry 99999")).code).toBe(1);
    await run(home, `channels retry ${(await json(home, "channels status")).dead[0].id}`);
    await run(home, "channels discard --all");
    await expect.poll(() => json(home, "channels status")).toMatchObject({ waiting: [], dead: [] });
    expect(pipe.texts("cy")).toEqual(["one"]);
  });

  test("the message tool takes OpenClaw's arguments, and is not listed in full", async () => {
    const { tool, did, model } = await rig();
    await tool({ action: "sendAttachment", to: "channel:di", filePath: "plan.txt", caption: "The plan", threadId: "" });
    await tool({ action: "reply", target: "di", replyTo: "m1", message: "Yes" });
    await tool({ action: "unsend", target: "di", messageId: "m2" });
    await tool({ action: "send", target: "di", message: "Never", dryRun: true });
    await tool({ action: "broadcast", targets: ["di", "ed"], message: "All" });
    expect(did("di")).toMatchObject([
      ...[{ text: "The plan" }, { name: "plan.txt", file: "Sail at dawn" }, { text: "Yes", replyTo: "m1" }],
      ...[{ action: "delete", messageId: "m2" }, { text: "All" }],
    ]);
    expect(did("ed")).toMatchObject([{ text: "All" }]);
    expect(model.requests.at(-1).tools).not.toContain("message");
  });

  test("the message tool attaches neither memory nor the config, and does not serve a guest", async () => {
    const { tool, did, pipe, home } = await rig();
    expect(existsSync(join(home.path, "openclaw.json"))).toBe(true);
    for (const media of ["MEMORY.md", "../openclaw.json"])
      expect(await tool({ action: "send", target: "flo", media })).toMatch(/protected|outside/i);
    const args = { action: "send", target: "flo", message: "From a guest" };
    expect(await pipe.ask("gil", call("tool_call", { id: "message", args }))).not.toContain('"ok"');
    expect(did("flo")).toEqual([]);
  });
});
