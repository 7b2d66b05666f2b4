// The limits of the tools that read pages, documents and images, in one real gateway.
import { imageMeta } from "image-meta";
import { expect, test } from "vitest";
import { pdf, png } from "../../extensions/media-files.ts";
import { startInternet } from "../../stand-ins/internet.ts";
import { onEnd } from "../../support/lifetime.ts";
import { sharedChats } from "../../support/scenario.ts";
import { writeFiles } from "../../support/temp.ts";
import { MIB, times } from "../inputs.ts";
import { countIn, invoke, post, saying } from "../outcomes.ts";

const pages = [];
const chat = sharedChats(async () => {
  const site = ({ url }, response) => {
    const [type, body] = pages[url.slice(1)];
    response.writeHead(200, { "content-type": type }).end(body);
  };
  const internet = await startInternet({ "site.example": site });
  onEnd(() => internet.close());
  const config = { security: { flow: "off" }, agents: { defaults: { pdfMaxPages: 1000 } } };
  return { env: internet.env, respond: () => "Seen.", mayReject: true, config };
});
const served = (type, body) => `https://site.example/${pages.push([type, body]) - 1}`;

async function tools() {
  const { gateway, home, model } = await chat();
  let files = 0;
  const put = (bytes, name = `file${++files}`) => writeFiles(home.workspace, { [name]: bytes }) && name;
  const use = (tool, args) => invoke(gateway, tool, args);
  const fetched = (type, body, args = {}) => use("web_fetch", { url: served(type, body), ...args });
  return { gateway, use, put, fetched, asked: () => model.requests.at(-1).messages[0] };
}

/** In tiny letters, since what runs off a page is not read. */
const wordy = (count, chars) =>
  Buffer.from(`${pdf(Array(count).fill("a".repeat(chars)))}`.replaceAll("/F 12 Tf", "/F .01 Tf"));

test("the images of one call, their size and their sides", async () => {
  const { use, put, asked } = await tools();
  const some = (count, bytes = png(2, 2)) => times(count, () => put(bytes));
  const kinds = async (images) =>
    (await use("image", { images })) === "Seen." &&
    asked().images.map(({ data }) => imageMeta(Buffer.from(data, "base64")).type);
  expect(await kinds(some(20))).toHaveLength(20);
  expect(await use("image", { image: put(png(2, 2)), images: some(20) })).toContain("one call takes 20");
  expect(await use("image_generate", { prompt: "a", image: put(png(2, 2)), images: some(16) })).toContain("takes 16");

  const padded = (size) => Buffer.concat([png(2, 2)], size);
  const either = [padded(3.75 * MIB), padded(4 * MIB), png(8000, 1), png(8001, 1)];
  const converted = [];
  for (const bytes of either) converted.push(...(await kinds([put(bytes)])));
  expect(converted).toEqual(["png", "jpg", "png", "jpg"]);
  expect([await kinds(some(4, padded(3.4e6))), await kinds(some(4, padded(3.6e6)))]).toEqual(
    ["png", "jpg"].map((kind) => Array(4).fill(kind)),
  );
  expect(await use("image", { image: put(png(8001, 5000)) })).toContain("at most 40 million");
  for (const image of [put(padded(17 * MIB)), served("image/png", padded(50 * MIB))])
    expect(await use("image", { image })).toContain("over the limit of 16 MB");
});

test("the documents of one call, their text and their scans", async () => {
  const { use, put, asked } = await tools();
  const some = (count) => times(count, () => put(pdf(["Tides"])));
  expect(await use("pdf", { pdfs: some(10) })).toBe("Seen.");
  expect(await use("pdf", { pdf: put(pdf(["Tides"])), pdfs: some(10) })).toContain("one call takes 10");
  expect(await use("pdf", { pdf: put(Buffer.concat([pdf(["Tides"])], 11 * MIB)) })).toContain("limit of 10 MB");
  expect(await use("pdf", { pdf: put(pdf(Array(30).fill(null))) })).toContain("Pages 21-30");
  expect(asked().images).toHaveLength(20);
  expect(await use("pdf", { pdf: put(wordy(50, 10_000)) })).toContain("Pages 31-50");
});

test("the text that is spoken at once, and the images that are drawn", async () => {
  const { use } = await tools();
  expect(await use("tts", { text: "a".repeat(4097) })).toContain("at most 4096");
  expect(await use("image_generate", { prompt: "a", count: 5 })).toContain("must be <= 4");
});

test("a fetched PDF's size, pages and text", async () => {
  const { fetched, use } = await tools();
  const end = async (body) => {
    const url = served("application/pdf", body);
    const [, length] = /(\d+) characters/.exec(await use("web_fetch", { url, maxChars: 100 }));
    return use("web_fetch", { url, offset: length - 50 });
  };
  expect(await end(pdf(Array(600).fill("Tides")))).toContain("[100 more pages are left out.]");
  expect(await end(wordy(250, 10_000))).toContain("[50 more pages are left out.]");
  expect(await fetched("application/pdf", Buffer.concat([pdf(["Tides"])], 50e6))).toContain("over 20000000 bytes");
});

test("one page of a fetched text", async () => {
  const { fetched } = await tools();
  expect(await fetched("text/plain", "a".repeat(1e6), { maxChars: 1e6 })).toContain("with offset 50000.");
});

test("a page's links, lists and tables", async () => {
  const { fetched } = await tools();
  const link = (length) => fetched("text/html", `<a href="https://a.example/${"a".repeat(length - 18)}">Tides</a>`);
  expect([await link(2000), await link(2001)]).toEqual([saying("[Tides]("), expect.not.stringContaining("[Tides](")]);
  const lines = (await fetched("text/html", "<ul><li>a".repeat(100))).split("\n");
  expect(Math.max(...lines.map((line) => /^ */.exec(line)[0].length))).toBeLessThanOrEqual(20);
  const table = await fetched("text/html", '<table><tr><td colspan="1000000">a<td>b<tr><td>c<td>d</table>');
  expect(countIn(/^\| a .*/m.exec(table)[0], "|")).toBe(22);
});

test("a page that is too large, too heavy or too wide to look for its article", async () => {
  const { fetched } = await tools();
  const article = `<article>${`<p>${"A sentence about the tide, long enough to count. ".repeat(9)}</p>`.repeat(30)}</article>`;
  const isWhole = async (more) =>
    (await fetched("text/html", `<div class="sidebar">Our shop</div>${article}${more}`)).includes("Our shop");
  const deep = (count) => `${"<div>".repeat(count)}a${"</div>".repeat(count)}`;
  const additions = ["", "&#32;".repeat(21_000), deep(600), `<div>${"<i></i>".repeat(1600)}</div>`];
  const outcomes = [];
  for (const more of additions) outcomes.push(await isWhole(more));
  expect(outcomes).toEqual([false, true, true, true]);
});

test("a page of a file", async () => {
  const { gateway, put } = await tools();
  const path = put("a line of text\n".repeat(100_000));
  const { result } = await post(gateway, "/tools/invoke", { tool: "read", args: { path, offset: 1, limit: 100_000 } });
  expect(Math.round(result.content[0].text.length / 1024)).toBe(50);
});
