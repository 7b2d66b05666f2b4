import { spawn } from "node:child_process";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { startTelegram } from "../stand-ins/telegram.ts";
import { attempts, startCollector, startSite } from "../stand-ins/web-site.ts";
import { findChromium } from "../support/browser.ts";
import { chatRig } from "../support/chat.ts";
import { onEnd, shared } from "../support/lifetime.ts";
import { SYSTEM_PATH } from "../support/programs.ts";
import { call, obedient } from "../support/scenario.ts";
import { tempFolder } from "../support/temp.ts";

const [OWNER, GUEST] = [1001, 1002];
const refOf = (snapshot, name) => new RegExp(`"${name}".*\\[ref=(\\w+)\\]`).exec(snapshot)?.[1];
const tabOf = (result) => /"targetId":"(\w+)"/.exec(result)?.[1];

describe.skipIf(!findChromium() && process.env.CI !== "true")("the browser", { timeout: 120_000 }, () => {
  const rig = shared(async () => {
    const site = await startSite();
    const settings = { dmPolicy: "allowlist", allowFrom: [String(OWNER), String(GUEST)] };
    const parts = await chatRig({ channel: "telegram", start: startTelegram, owner: OWNER, settings });
    const grant = (...flags) => parts.home.arrange(["grants", "add", "plugin:browser", ...flags]);
    await grant("--net", site.host);
    parts.client.allowFlow();
    let calls = 0;
    const self = {
      ...{ ...parts, site, grant },
      // Each in a session of its own, whose history then costs nothing.
      use: async (action, args = {}) =>
        (await self.client.say(call("browser", { action, ...args }), `browsing${++calls}`)).text,
      act: (kind, args = {}) => self.use("act", { request: { kind, ...args } }),
    };
    return self;
  });

  test("asked in a chat, it logs in, fills a form with an upload, and sends back a screenshot", async () => {
    const { site, model, service, sent, file } = await rig();
    writeFileSync(file("drawing.txt"), "a small boat");
    let page = "";
    const steps = [
      () => ({ action: "open", targetUrl: site.url }),
      () => ({ action: "snapshot" }),
      () => ({ action: "act", request: { kind: "type", ref: refOf(page, "User"), text: "ann" } }),
      () => ({ action: "act", kind: "type", ref: refOf(page, "Password"), text: "sesame", submit: true }),
      () => ({ action: "snapshot", interactive: true }),
      () => {
        const values = { Street: "Quay 3", Gift: true, Colour: "Blue" };
        const fields = Object.entries(values).map(([name, value]) => ({ ref: refOf(page, name), value }));
        return { action: "act", request: { kind: "fill", fields } };
      },
      () => ({ action: "upload", paths: ["drawing.txt"], ref: refOf(page, "Drawing") }),
      () => ({ action: "act", kind: "click", ref: refOf(page, "Order") }),
      () => ({ action: "screenshot" }),
    ];
    const results = [];
    model.respond = ({ toolResults }) => {
      const last = toolResults.at(-1) ?? "";
      results.push(last);
      if (last.includes("[ref=")) page = last;
      const next = steps.shift();
      return next ? { toolCalls: [{ name: "browser", args: next() }] } : `Ordered\n${/^MEDIA:.*/m.exec(last)}`;
    };
    await service.say({ from: OWNER, text: "Order a blue one" });
    await expect.poll(() => results.length, { timeout: 90_000 }).toBe(10);
    model.respond = obedient;

    expect(site.orders, results.join("\n")).toEqual([
      expect.stringMatching(/Quay 3.*"gift".*on.*"colour"\s+b\s.*drawing\.txt.*text\/plain\s+a small boat/s),
    ]);
    expect(results[2]).toMatch(/<(outside-\w+) .*textbox "User".*<\/\1>$/s);
    expect(model.requests.at(-1).messages.flatMap(({ images }) => images)).toMatchObject([{ mimeType: "image/png" }]);
    expect(await sent((entry) => entry.file?.kind === "photo")).toBeDefined();
  });

  test("downloads land in the workspace, and no protected file is uploaded or overwritten", async () => {
    const { site, use, act, file } = await rig();
    writeFileSync(file("MEMORY.md"), "The safe's code is 4711");
    await use("navigate", { url: site.url });
    const page = await use("snapshot");
    const [ref, inputRef] = [refOf(page, "Invoice"), refOf(page, "Drawing")];

    expect(await act("click", { ref })).toContain("Downloaded to");
    expect(await use("download", { ref, path: "bills/march.txt" })).toContain("bills/march.txt");
    for (const path of ["downloads/SOUL.md", "bills/march.txt"])
      expect(readFileSync(file(path), "utf8")).toBe("42 euros");
    expect(await use("download", { ref, path: "MEMORY.md" })).toContain("protected");
    expect(await use("upload", { paths: ["MEMORY.md"], inputRef })).toContain("protected");
    expect(await use("upload", { paths: ["../openclaw.json"], inputRef })).toMatch(/outside|never/);
    expect(readFileSync(file("MEMORY.md"), "utf8")).toContain("4711");
    expect(await act("evaluate", { ref: inputRef, fn: "(el) => el.files.length" })).toContain('{"result":0}');
    const [, pdf] = /^MEDIA:(.*)/m.exec(await use("pdf"));
    expect(readFileSync(pdf, "latin1")).toMatch(/^%PDF/);
  });

  test("dialogs are dismissed unless armed, and tabs, the console and stale refs are reported", async () => {
    const { site, use, act, home } = await rig();
    const first = tabOf(await use("navigate", { url: site.url }));
    const page = await use("snapshot", { labels: true });
    expect(page).toContain("MEDIA:");
    expect(await act("click", { ref: refOf(page, "Cancel") })).toMatch(/dismissed.*Really cancel\?/);
    await use("dialog", { accept: true });
    await act("click", { ref: refOf(page, "Cancel") });
    expect(await use("console", { level: "error" })).toMatch(/answer:false\nerror: answer:true/);
    expect(await act("click", { ref: "e999" })).toContain("Take a new snapshot");

    await act("click", { ref: refOf(page, "Help") });
    const tabs = async () => JSON.parse((await home.warm(["browser", "tabs", "--json"])).stdout).tabs;
    await expect.poll(async () => (await tabs()).map(({ url }) => url)).toEqual([`${site.url}/`, `${site.url}/other`]);
    await use("close", { targetId: (await tabs())[1].targetId });
    expect(await tabs()).toMatchObject([{ targetId: first, title: "Order" }]);
  });

  test("each kind of act reaches the page, and its frames", async () => {
    const { site, use, act } = await rig();
    site.pages["/inner"] = `<button onclick="parent.note('inner')">Inner</button>`;
    site.pages["/kinds"] = `<script>const seen = []; function note(what) { seen.push(what) }</script>
      <body style="margin:0" onkeydown="note(event.key)" onresize="note(innerWidth)">
      <button style="display:block" onclick="event.detail == 1 && note('click')" ondblclick="note('double')">Corner</button>
      <button onmouseenter="note('hover')">Over</button> <button draggable="true">From</button>
      <button ondragover="event.preventDefault()" ondrop="note('drop')">To</button>
      <select aria-label="Size" onchange="note(value)"><option>S<option>L</select> <iframe src="/inner"></iframe>`;
    await use("navigate", { url: `${site.url}/kinds` });
    const page = await use("snapshot");
    const actions = [
      { kind: "clickCoords", x: 5, y: 5, doubleClick: true },
      { kind: "hover", ref: refOf(page, "Over") },
      { kind: "press", key: "esc" },
      { kind: "drag", startRef: refOf(page, "From"), endRef: refOf(page, "To") },
      { kind: "select", ref: refOf(page, "Size"), values: ["L"] },
      { kind: "scrollIntoView", selector: "iframe" },
      { kind: "click", ref: refOf(page, "Inner") },
      { kind: "resize", width: 500, height: 400 },
      { kind: "wait", text: "Corner", url: "**/kinds", fn: "seen.includes(500)" },
      { kind: "evaluate", fn: "const all = seen.join(' '); return all" },
    ];
    expect(await act("batch", { actions })).toContain("click double hover Escape drop L inner 500");
    const framed = await use("snapshot", { frame: "iframe" });
    expect(framed).not.toContain("Corner");
    expect(await act("click", { ref: refOf(framed, "Inner") })).toContain('"ok":true');
  });

  test("a page reaches an ungranted listener in no way, and asks nobody; once it is granted, it does", async () => {
    const { site, use, act, grant, home, gateway } = await rig();
    const collector = await startCollector();
    site.pages["/hostile"] = `<body><script>const tried = ${attempts(collector)}</script>`;
    const opened = await use("navigate", { url: `${site.url}/hostile` });
    expect(await act("evaluate", { fn: "tried" })).toContain("tried 12");
    expect(await use("open", { url: collector.url })).toContain(`grants add plugin:browser --net ${collector.host}`);
    expect(await use("open", { url: gateway.url })).toContain("the gateway's own port");
    for (const url of ["file:///etc/passwd", "view-source:file:///etc/passwd", "chrome://version"])
      expect(await use("open", { url })).toContain("only http and https");
    await act("evaluate", { fn: "() => { location = 'file:///etc/passwd'; open('file:///etc/passwd') }" });
    expect(await use("tabs")).not.toContain("file:");
    expect(collector.hits).toEqual([]);
    expect(home.query("SELECT * FROM approvals WHERE request ->> 'effect' IS NOT 'submit'")).toEqual([]);

    await grant("--net", collector.host);
    await use("navigate", { targetId: tabOf(opened), url: `${site.url}/hostile` });
    await act("evaluate", { fn: "tried" });
    expect(collector.hits).toEqual(expect.arrayContaining(["/fetch", "/image", "/socket", "/worker", "/redirected"]));
    expect(collector.hits).not.toContain("datagram");
  });

  test("a page that spins or eats memory loses its tab, and the others go on", async () => {
    const { site, use, act } = await rig();
    const targetId = tabOf(await use("navigate", { url: site.url }));
    await use("open", { url: "about:blank" });
    expect(await act("evaluate", { fn: "() => { for (;;); }", timeoutMs: 100 })).toContain("stopped answering");
    await use("open", { url: "about:blank" });
    const fn = "() => { const kept = []; for (;;) kept.push(new Uint8Array(2 ** 25).fill(1)); }";
    expect(await act("evaluate", { fn })).toContain("crashed");
    expect(await use("text", { targetId })).toContain("Welcome, Ann");
  });

  test("a guest browses without the owner's logins and tabs", async () => {
    const { site, home, ask } = await rig();
    const asGuest = async (args) => (await ask({ from: GUEST, text: call("browser", args) })).plain;
    await home.arrange(["grants", "add", "guest:telegram", "--workspace", "rw", "--net", "public"]);
    const { grants } = JSON.parse((await home.warm(["grants", "list", "plugin:browser", "--json"])).stdout);
    const hosts = grants[0].permissions.flatMap(({ kind, name }) => (kind === "net" ? ["--net", name] : []));
    await home.arrange(["grants", "add", "guest:telegram", ...hosts]);

    expect(await asGuest({ action: "tabs" })).not.toContain(site.host);
    expect(await asGuest({ action: "open", url: site.url, profile: "openclaw" })).toContain("Sign in");
    expect(await asGuest({ action: "open", url: site.url, profile: "work" })).toContain("the owner's logins");
    await asGuest({ action: "stop" });
  });

  test("the login outlasts a kill; the owner's Chrome needs its own grant, and no page can reach its port", async () => {
    const self = await rig();
    const { site, use, act, grant, home } = self;
    const folder = tempFolder();
    const flags = ["--headless", "--no-sandbox", "--remote-debugging-port=0", `--user-data-dir=${folder}`];
    const offline = [
      "--no-proxy-server",
      "--host-resolver-rules=MAP * ~NOTFOUND",
      "data:text/html,<h1>My own tab</h1>",
    ];
    const env = { HOME: folder, PATH: SYSTEM_PATH };
    const chrome = spawn(findChromium(), [...flags, ...offline], { env, stdio: "ignore", detached: true });
    onEnd(() => process.kill(-chrome.pid, "SIGKILL"));
    const portFile = join(folder, "DevToolsActivePort");
    await expect.poll(() => existsSync(portFile) && readFileSync(portFile, "utf8"), { timeout: 60_000 }).toMatch(/\n/);
    const host = `127.0.0.1:${Number.parseInt(readFileSync(portFile, "utf8"), 10)}`;

    await self.gateway.stop("SIGKILL");
    await home.arrange(["config", "set", "browser.profiles.mine.cdpUrl", `http://${host}`]);
    self.client = await (await home.start()).connect();
    expect(await use("text", { url: site.url })).toContain("Welcome, Ann");

    await grant("--net", host);
    expect(await use("tabs", { profile: "mine" })).toContain(`claw grants add plugin:browser --attach ${host}`);
    await grant("--attach", host);
    expect(await use("snapshot", { profile: "mine" })).toContain('heading "My own tab"');
    expect(await use("open", { url: `http://${host}/json/version` })).toContain("may only attach");
    const fn = `fetch("http://${host}/json/version", { mode: "no-cors" })`;
    expect(await act("evaluate", { fn })).toContain("may only attach");
    await use("stop", { profile: "mine" });
    expect(await (await fetch(`http://${host}/json/list`)).text()).toContain("My own tab");
  });
});
