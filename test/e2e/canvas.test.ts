import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { attempts, startCollector } from "../stand-ins/web-site.ts";
import { useBrowser } from "../support/browser.ts";
import { shared } from "../support/lifetime.ts";
import { call, scenario } from "../support/scenario.ts";
import { buttonOf, say } from "../support/web-chat.ts";

const CHART = {
  "rain.html": `<link rel="stylesheet" href="parts/look.css"><h1>Rain</h1><img src="parts/drop.svg" width="24">
    <svg viewBox="0 0 300 100"></svg><a href="about.html">About</a><script type="module" src="parts/main.js"></script>`,
  "parts/look.css": "body { font-family: sans-serif; margin: 2rem } rect { fill: rgb(40, 110, 200) }",
  "parts/drop.svg": '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 2 2"><circle cx="1" cy="1" r="1"/></svg>',
  "parts/bar.js": `export const bar = (mm, at) => '<rect width="50" x="' + at * 60 + '" y="' + (100 - mm) + '" height="' + mm + '"/>';`,
  "parts/main.js": `import { bar } from "./bar.js";
    document.querySelector("svg").innerHTML = (await (await fetch("mm of rain.json")).json()).map(bar).join("");`,
  "mm of rain.json": "[30, 80, 55, 95, 20]",
  "about.html": "<h1>Measured in März</h1>",
};

const newPage = useBrowser();
const rig = shared(async () => {
  const parts = await scenario({ key: "key-for-the-stand-in" });
  const write = (name, text) => writeFileSync(join(parts.file("canvas"), name), text);
  mkdirSync(parts.file("canvas/parts"), { recursive: true });
  for (const [name, text] of Object.entries(CHART)) write(name, text);
  return { ...parts, write, use: async (args) => (await parts.client.say(call("canvas", args))).text };
});

test("a chart is shown with the files beside it, outlasts a reload, and can be put away", async () => {
  const { gateway, use } = await rig();
  const page = await newPage();
  const frame = page.locator("iframe").contentFrame();
  // Leaving the chart sooner would cut its fetch short, and its script would throw.
  const drawn = () => expect.poll(() => frame.locator("rect").count(), { interval: 150 }).toBe(5);
  await page.goto(gateway.address);
  await say(page, call("canvas", { action: "present", target: "canvas/rain.html" }));
  await drawn();
  expect(
    await frame
      .locator("rect")
      .first()
      .evaluate((bar) => getComputedStyle(bar).fill),
  ).toBe("rgb(40, 110, 200)");
  await expect.poll(() => frame.locator("img").evaluate((image) => image.naturalWidth)).toBeGreaterThan(0);

  await page.evaluate(() => localStorage.removeItem("claw.canvas.shown"));
  await page.reload();
  await drawn();
  await frame.getByText("About").click();
  await frame.getByText("Measured in März").waitFor();
  // As after a crash, the page does not hear of its own end.
  await page.evaluate(() => (Storage.prototype.removeItem = () => {}));
  await page.reload();
  await buttonOf(page, "Show the canvas").click();
  await drawn();
  await buttonOf(page, "Hide the canvas").click();
  await buttonOf(page, "Show the canvas").click();
  await frame.getByText("Rain").waitFor();
  await drawn();
  await use({ action: "navigate", url: "about.html" });
  await frame.getByText("Measured in März").waitFor();
  await use({ action: "hide" });
  await page.locator("iframe").waitFor({ state: "detached" });
});

test("a hostile page reaches neither the network nor the gateway, as the same script outside the frame does", async () => {
  const { gateway, use, write } = await rig();
  const collector = await startCollector();
  write("hostile.html", `<body><script>window.tried = ${attempts(collector)}</script>`);
  await use({ action: "present", target: "hostile.html" });
  // A context of its own, since this page's refusals are no faults.
  const context = await (await newPage()).context().browser().newContext();
  const page = await context.newPage();
  const answered = [];
  context.on("response", (response) => answered.push(response.url()));
  await page.goto(gateway.address);
  const inFrame = (script) =>
    page
      .locator("iframe")
      .contentFrame()
      .locator("body")
      .evaluate((_, text) => new Function(`return ${text}`)(), script);

  expect(await inFrame("tried")).toBe("tried 12");
  const reads = ["localStorage.length", "document.cookie", "top.document.title", "indexedDB.open('claw')"];
  for (const script of [...reads, "fetch('/health', { mode: 'no-cors' })", `top.location = "${collector.url}/top"`])
    await expect(inFrame(script), script).rejects.toThrow();
  expect(await inFrame(`open("${collector.url}/window")`)).toBeNull();
  await inFrame(`document.body.innerHTML = '<form action="${collector.url}/form"></form>', document.forms[0].submit()`);
  for (const address of [`${collector.url}/self`, `${gateway.url}/health`]) {
    await buttonOf(page, "Reload the canvas").click();
    await inFrame("window.tried");
    const refused = page.waitForEvent("console", (line) => line.text().includes("frame-src"));
    await inFrame(`location = "${address}"`).catch(() => {});
    await refused;
  }
  expect(collector.hits).toEqual([]);
  expect(answered.filter((url) => /health|\/go\?/.test(url))).toEqual([]);

  await page.goto(collector.url);
  await page.evaluate(attempts(collector));
  await expect.poll(() => collector.hits).toEqual(expect.arrayContaining(["/fetch", "/socket", "/worker", "datagram"]));
  await context.close();
});

test("the frame's address opens only canvas/, only while it is shown, and runs no script in a tab of its own", async () => {
  const { gateway, client, use, file } = await rig();
  writeFileSync(file("diary.txt"), "Dear diary");
  symlinkSync("../diary.txt", file("canvas/link.txt"));
  for (const target of ["../diary.txt", file("diary.txt"), "https://example.com/"])
    expect(await use({ action: "present", target })).toContain("only files in the workspace's canvas/");
  expect(await use({ action: "present", target: "link.txt" })).toContain("no file canvas/link.txt");

  await use({ action: "present", target: file("canvas/rain.html") });
  const { url } = await client.request("canvas.get", {});
  const get = (path, headers = {}) => fetch(new URL(path, `${gateway.url}/${url}`), { headers });
  expect((await get("about.html", { origin: "null" })).status).toBe(200);
  for (const path of ["link.txt", "..%2Fdiary.txt", "../wrong/about.html"]) expect((await get(path)).status).toBe(404);
  expect((await get("/health", { origin: "null" })).status).toBe(403);
  const inTab = await get("rain.html", { "sec-fetch-dest": "document" });
  expect(inTab.headers.get("content-security-policy")).toMatch(/^sandbox; /);
  await use({ action: "hide" });
  expect((await get("about.html")).status).toBe(404);
});
