// The browser's limits, with a real Chromium in its container.
import { readFileSync, statSync, truncateSync } from "node:fs";
import { imageMeta } from "image-meta";
import { expect, test } from "vitest";
import { Pool } from "../../../extensions/browser/pool.ts";
import { shared } from "../../support/lifetime.ts";
import { listen } from "../../support/mcp.ts";
import { call, latch, scenario } from "../../support/scenario.ts";
import { writeFiles } from "../../support/temp.ts";
import { MIB, times } from "../inputs.ts";
import { countIn, saying } from "../outcomes.ts";

const browsing = shared(async () => {
  const pages = [];
  const site = await listen(({ url }, response) => {
    const [, kind, number] = url.split("/");
    if (kind === "page") return response.writeHead(200, { "content-type": "text/html" }).end(pages[number]);
    response.writeHead(200, { "content-disposition": 'attachment; filename="a.bin"' });
    response.end(Buffer.alloc(Number(number) || 0));
  });
  const parts = await scenario({ mayReject: true, config: { security: { flow: "off" } } });
  await parts.home.arrange(["grants", "add", "plugin:browser", "--net", site.host]);
  let calls = 0;
  const use = async (action, args = {}) =>
    (await parts.client.say(call("browser", { action, ...args }), `browsing${++calls}`)).text;
  const show = (html, action = "navigate") => use(action, { url: `${site.url}/page/${pages.push(html) - 1}` });
  return { ...parts, use, show };
});

test("a browser's tabs, and those that a page opens", async () => {
  const { use, show } = await browsing();
  const tabs = async () => countIn(await use("tabs"), '"targetId"');
  for (let count = 0; count < 13; count++) await show("a", "open");
  expect(await tabs()).toBe(10);
  await use("act", { kind: "evaluate", fn: "() => { for (let at = 0; at < 8; at++) open('about:blank'); }" });
  await expect.poll(tabs, { interval: 500 }).toBeLessThanOrEqual(12);
  await use("stop");
});

test("a tab's console and dialogs", async () => {
  const { use, show } = await browsing();
  await show("<script>for (let at = 0; at < 500; at++) console.log('line' + at);</script>");
  const lines = (await use("console", { limit: 1000 })).match(/line\d+/g);
  expect([lines.length, lines[0]]).toEqual([200, "line300"]);
  const fn = "() => { for (let at = 0; at < 30; at++) alert(at); }";
  expect(countIn(await use("act", { kind: "evaluate", fn }), "A dialog")).toBe(10);
});

test("a page's memory", async () => {
  const { use, show } = await browsing();
  async function fill(mebibytes) {
    await show("a", "open");
    const fn = `async () => {
      const kept = Array.from({ length: ${mebibytes / 32} }, () => new Uint8Array(2 ** 25).fill(1));
      await new Promise((done) => setTimeout(done, 2000));
      return "Held " + kept.splice(0).length;
    }`;
    const said = await use("act", { kind: "evaluate", fn });
    await use("stop");
    return said;
  }
  expect([await fill(896), await fill(1216)]).toEqual([saying("Held 28"), saying("took too much memory")]);
});

test("a snapshot and a screenshot", async () => {
  const { use, show, file } = await browsing();
  await show(`${"<p>A sentence about the tide, which is long.</p>".repeat(3000)}`);
  expect(Math.round((await use("snapshot")).length / 10_000)).toBe(4);
  await use("screenshot", { fullPage: true, path: "tall.png" });
  expect(imageMeta(readFileSync(file("tall.png"))).height).toBe(8000);

  await show(`<body style="margin:0"><canvas width=1200 height=8000></canvas><script>
    const context = document.querySelector("canvas").getContext("2d"), noise = context.createImageData(1200, 8000);
    noise.data.forEach((_, at) => (noise.data[at] = at % 4 === 3 || Math.random() < 0.5 ? 255 : 0));
    context.putImageData(noise, 0, 0);</script>`);
  expect(await use("screenshot", { fullPage: true, timeoutMs: 100_000 })).toContain("too large to show you");
});

test("an upload and a download", async () => {
  const { use, show, home, file } = await browsing();
  await show(`<input type=file><a id=under href="/file/${200 * MIB}">a</a><a id=past href="/file/${201 * MIB}">b</a>`);
  writeFiles(home.workspace, { "large.bin": "" });
  function upload(size) {
    truncateSync(file("large.bin"), size);
    return use("upload", { paths: ["large.bin"], selector: "input", timeoutMs: 70_000 });
  }
  const fn = "async () => (await document.querySelector('input').files[0].arrayBuffer()).byteLength";
  for (const size of [8 * MIB, 50 * MIB - 1]) {
    expect(await upload(size)).toContain("Chosen: large.bin");
    expect(await use("act", { kind: "evaluate", fn })).toContain(`"result":${size}`);
  }
  expect(await upload(50 * MIB)).toContain("less than 50 MiB");
  const download = (id) => use("download", { selector: `#${id}`, path: `${id}.bin`, timeoutMs: 70_000 });
  expect([await download("under"), await download("past")]).toEqual([saying("Downloaded"), saying("may have 200 MiB")]);
  expect(statSync(file("under.bin")).size).toBe(200 * MIB);
});

test("a page's downloads at once", async () => {
  const { use, show } = await browsing();
  await show("a");
  const fn = `async () => { for (let at = 0; at < 9; at++) {
    Object.assign(document.createElement("a"), { href: "/file/1", download: "" }).click();
    await new Promise((done) => setTimeout(done, 300));
  } }`;
  expect(countIn(await use("act", { kind: "evaluate", fn }), "Downloaded to")).toBe(5);
});

test.each([
  ["lasting", 2],
  ["temporary", 4],
  ["attached", 4],
])("%s browsers that are in use at once", async (kind, most) => {
  const [pool, done] = [new Pool(), latch()];
  const open = async () => ({ closed: done, close: async () => {} });
  const uses = times(10, (key) => pool.use({ key, kind }, open, () => done).catch(({ code }) => code));
  done.open("used");
  expect(await Promise.all(uses)).toEqual([...Array(most).fill("used"), ...Array(10 - most).fill("BROWSER_BUSY")]);
});

test("a tab's long lines, title and address", async () => {
  const { use, show } = await browsing();
  const script = "console.log('z'.repeat(9000)); document.title = 'y'.repeat(9000); location.hash = 'x'.repeat(9000)";
  await show(`<script>${script}</script>`, "open");
  expect(/z{99,}/.exec(await use("console"))[0]).toHaveLength(1000);
  const tabs = await use("tabs");
  expect([/y{99,}/, /http[^"]+x{99,}/].map((run) => run.exec(tabs)[0].length)).toEqual([300, 2000]);
  await use("stop");
});

test("the labels on a screenshot, and an answer for the command line", async () => {
  const { use, show, home } = await browsing();
  await show(`${"<button>a</button>".repeat(300)}<script>new MutationObserver(([{ addedNodes: [layer] }]) => {
    if (layer) window.drawn = layer.children.length; }).observe(document.documentElement, { childList: true });</script>`);
  await use("snapshot", { labels: true });
  expect(await use("act", { kind: "evaluate", fn: "() => 'Drawn ' + window.drawn" })).toContain("Drawn 150");
  const { stdout } = await home.cli(["browser", "evaluate", "--fn", "() => 'z'.repeat(3e6)"]);
  expect(Math.round(countIn(stdout, "z") / 10_000)).toBe(100);
  await use("stop");
});
