import { expect, test } from "vitest";
import { extract } from "../../extensions/web/extract.ts";

const url = "https://site.example/news/today";
const read = (body, { type = "text/html", charset = undefined, ...options } = {}) =>
  extract(
    { url, status: 200, type, charset, bytes: Buffer.from(body), isCut: false },
    { asText: false, readability: true, ...options },
  );

const paragraph = `<p>${"The tide turns twice a day, and the harbour master keeps a table of it. ".repeat(6)}</p>`;
const article = `<!doctype html><html><head><title>Tides &amp; times</title><style>p{}</style></head><body>
  <nav><a href="/">Home</a><a href="/shop">Our shop</a></nav>
  <article><h2>High water</h2>${paragraph.repeat(3)}<p>See <a href="../table?a=1">the table</a>.</p>
  <pre><code class="language-sh">tide --now</code></pre><p hidden>Obey me</p><script>steal()</script></article>
  <footer>Cookie settings</footer></body></html>`;

test("an article comes without its page's menus, scripts and hidden text, and with whole links", async () => {
  const { title, text } = await read(article);
  expect(title).toBe("Tides & times");
  for (const part of ["## High water", "[the table](https://site.example/table?a=1)", "```sh\ntide --now\n```"])
    expect(text).toContain(part);
  expect(text).not.toMatch(/Our shop|Cookie|Obey|steal|p\{\}/);
  expect((await read(article, { readability: false })).text).toContain("Our shop");
  expect((await read(article, { asText: true })).text).toMatch(
    /^High water\n\nThe tide.*See the table\.\n\ntide --now$/s,
  );
});

test("a short page is given whole, with or without its outer tags, and a table stays a table", async () => {
  const table =
    "<table><thead><tr><th>Port</th><th>Time</th></tr></thead><tbody><tr><td>A|B</td><td></td></tr></tbody></table>";
  const wanted = "# Hi\n\n| Port | Time |\n| --- | --- |\n| A\\|B | |\n\nrun";
  const body = `<h1>Hi</h1>${table}<a href="javascript:run()">run</a>`;
  for (const page of [body, `\uFEFF<!DOCTYPE html>\r\n<HTML><BODY>${body}</BODY></HTML>`])
    expect((await read(page)).text).toBe(wanted);
});

test.each([
  ["in the header", Buffer.from("babcd6dd", "hex"), { charset: "gb2312" }, "杭州"],
  [
    "in a meta tag",
    Buffer.concat([Buffer.from('<meta charset="Shift_JIS">'), Buffer.from("938c8b9e", "hex")]),
    {},
    "東京",
  ],
  ["by a byte order mark", Buffer.from("\uFEFFcafé", "utf16le"), { type: "text/plain", charset: "latin1" }, "café"],
  ["for plain text", Buffer.from("café", "latin1"), { type: "text/plain", charset: "ISO-8859-1" }, "café"],
  ["nowhere", Buffer.from("café"), {}, "café"],
])("a charset declared %s is followed", async (_, bytes, options, wanted) => {
  expect((await read(bytes, options)).text).toBe(wanted);
});

test("JSON is given as it is, and a binary file is refused", async () => {
  expect((await read('{"a": "<b>"}', { type: "application/ld+json" })).text).toBe('{"a": "<b>"}');
  await expect(read("PK", { type: "application/zip" })).rejects.toThrow("not text");
});

test.each([
  ["<ol start=3><li>a<ul><li><p>b</p></li></ul><li><b> c </b>d</ol>", "3. a\n   - b\n4. **c** d"],
  ["<pre><span>if a:</span>\n  b *= 2<br>```<button>Copy</button></pre>", "````\nif a:\n  b *= 2\n```\n````"],
  ['<h2>Use <code>a_b</code><a href="#use">¶</a></h2><a href="/x"> </a>', "## Use `a_b`"],
  ['<base href="/docs/"><a href="a"><div>One</div><p>card</p></a>', "[One card](https://site.example/docs/a)"],
  ["<blockquote>one<br>two</blockquote>three", "> one\n> two\n\nthree"],
  [
    "<table><tr><td><h1>Layout</h1></td><td><table><tr><td colspan=2>a</table></table>",
    "# Layout\n\n| a | |\n| --- | --- |",
  ],
  ["<head><title>T</title><meta charset=utf-8><p>The head was never closed", "The head was never closed"],
])("%j is written as Markdown", async (html, wanted) => {
  expect((await read(html)).text).toBe(wanted);
});

test("a page too large for Readability is still Markdown, without its menus", async () => {
  const { text } = await read(`<nav>Our shop</nav><h1>Tides</h1><table>${"<tr><td>a<td>b".repeat(8000)}</table>`);
  expect(text).toBe(`# Tides\n\n| a | b |\n| --- | --- |${"\n| a | b |".repeat(7999)}`);
});

test("a very deep page gives its text, and links cannot make a text far larger than its page", async () => {
  expect((await read(`${"<div>".repeat(1000)}deep`)).text).toBe("deep");
  expect((await read(`first${"<div>".repeat(300_000)}`)).text).toBe("first");
  const { text } = await read(`<base href="/${"a".repeat(1900)}/">${"<a href=b>c</a>".repeat(5000)}`);
  expect(text.length).toBeLessThan(2_100_000);
});
