// How a reply is drawn. web-chat.test.ts runs these, with its gateway and its page.
import { once } from "node:events";
import { createServer } from "node:http";
import { expect, onTestFinished, test } from "vitest";
import { textsOf } from "../support/browser.ts";
import { buttonOf, composerOf, heldText, ownMessagesOf, repliesOf, say } from "../support/web-chat.ts";

async function startCollector() {
  const paths = [];
  const server = createServer((request, response) => {
    paths.push(request.url);
    response.end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${server.address().port}`, paths };
}

export function markdownTests(openChat, newPage) {
  // The content policy is off here, so that it cannot hide a fault of the renderer.
  test("hostile Markdown stays text and makes no request, until the owner clicks a link", async () => {
    const { url, paths } = await startCollector();
    const html = [
      `<img src="${url}/html" onerror="window.ran = true">`,
      `<script src="${url}/script"></script><iframe src="${url}/frame"></iframe>`,
      `<link rel="stylesheet" href="${url}/style"><meta http-equiv="refresh" content="0;url=${url}/refresh">`,
    ];
    const hostile = [
      ...html,
      `![chart](${url}/image?secret=1) ![by reference][pixel] ![inline](data:image/png;base64,AAAA)`,
      "[a](javascript:window.ran=true) [b](JaVa&#83;cript:alert(1)) [c](data:text/html,x) [d](file:///notes)",
      `[e](/#token=planted) [f](//127.0.0.1/) <vscode://open> [g](${url}/"onmouseover="window.ran=true)`,
      `\`\`\`"><img src=${url}/fence>\ncode\n\`\`\``,
      `${"> ".repeat(2000)}deep`,
      `${"**a ".repeat(2000)}b${" a**".repeat(2000)}`,
      `[pixel]: ${url}/reference`,
      "The end.",
    ].join("\n\n");
    const { page } = await openChat({ page: await newPage({ bypassCSP: true }), respond: () => hostile });
    await say(page, html[0]);
    await buttonOf(page, "Copy the reply").waitFor();

    await textsOf(ownMessagesOf(page)).toEqual([html[0]]);
    const shown = await repliesOf(page).innerText();
    for (const text of [...html, "The end."]) expect(shown).toContain(text);
    expect(await page.locator(".turn :is(img, script, iframe, link, meta, [onmouseover])").count()).toBe(0);
    const links = await page.locator(".turn a").evaluateAll((all) => all.map(({ href }) => href));
    expect(links.filter((href) => !href.startsWith(url))).toEqual([]);
    expect(await page.evaluate(() => window.ran)).toBeUndefined();
    expect(paths).toEqual([]);

    await page.getByRole("link", { name: "Image: chart" }).click();
    await expect.poll(() => paths[0]).toBe("/image?secret=1");
  });

  test("a reply that arrives a few characters at a time is drawn as it is when whole", async () => {
    const source =
      "# Plan\n\n1. one\n\n2. two\n   - inner\n\n10. ten\n\nTitle\n---\n\n| a | b |\n|:-|-:|\n| 1 | 2 |\n\n" +
      "```js\nlet a;\n\n# no heading\n```\n\n> quote\nlazy\n\n***\n\nSee notes.md &amp; *the end*";
    const answer = heldText();
    const { page } = await openChat({ respond: () => ({ text: answer.text }) });
    await say(page, "Plan it");
    await page.getByRole("img", { name: "Working" }).waitFor();
    for (const piece of source.match(/.{1,3}/gs)) {
      answer.write(piece);
      await page.evaluate(() => new Promise(requestAnimationFrame));
    }
    await textsOf(repliesOf(page).locator("em")).toEqual(["the end"]);
    const streamed = await repliesOf(page).innerHTML();
    answer.end();
    await buttonOf(page, "Copy the reply").waitFor();
    await page.reload();

    expect(await repliesOf(page).innerHTML()).toBe(streamed);
    const tags = await repliesOf(page).evaluate((reply) => [...reply.children].map(({ localName }) => localName));
    expect(tags).toEqual(["h1", "ol", "h2", "div", "div", "blockquote", "hr", "p"]);
    expect(streamed).toContain("See notes.md &amp; <em>");
  });

  test("a long reply is followed to its end, until the reader scrolls up", async () => {
    const answer = heldText();
    const { page } = await openChat({ respond: () => ({ text: answer.text }) });
    const log = page.getByRole("log");
    const pixelsFromEnd = () => log.evaluate((box) => box.scrollHeight - box.scrollTop - box.clientHeight);
    await say(page, "Go on");
    answer.write(`${"A paragraph.\n\n".repeat(100)}Middle.\n\n`);
    await page.getByText("Middle.").waitFor();
    await expect.poll(pixelsFromEnd).toBeLessThan(2);

    await composerOf(page).fill("a tall draft\n".repeat(6));
    await composerOf(page).pressSequentially("that grows");
    await expect.poll(pixelsFromEnd).toBeLessThan(2);

    await log.press("Home");
    await expect.poll(() => log.evaluate((box) => box.scrollTop)).toBe(0);
    answer.write("Last.\n\n");
    await page.getByText("Last.").waitFor();
    expect(await log.evaluate((box) => box.scrollTop)).toBe(0);
    await buttonOf(page, "Go to the latest message").click();
    await expect.poll(pixelsFromEnd).toBeLessThan(2);
  });

  test("a code block's button copies its code exactly", async () => {
    const { page } = await openChat({ respond: () => "```sh\necho '<a>' &&\n\tls\n```" });
    await page.context().grantPermissions(["clipboard-read", "clipboard-write"]);
    await say(page, "Show code");
    await buttonOf(page, "Copy the reply").waitFor();
    await buttonOf(page, "Copy").click();
    await buttonOf(page, "Copied").waitFor();
    expect(await page.evaluate(() => navigator.clipboard.readText())).toBe("echo '<a>' &&\n\tls");
  });
}
