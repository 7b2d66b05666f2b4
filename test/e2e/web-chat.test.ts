import { expect, test } from "vitest";
import { textsOf, useBrowser } from "../support/browser.ts";
import { tempFolder } from "../support/temp.ts";
import { buttonOf, composerOf, heldText, ownMessagesOf, repliesOf, say, sharedChatPage } from "../support/web-chat.ts";
import { markdownTests } from "./web-markdown.ts";

const newPage = useBrowser();
const api = "anthropic-messages";
const thinks = { entry: { reasoning: true }, config: { agents: { defaults: { thinkingDefault: "low" } } } };
const openShared = sharedChatPage(newPage, { api, ...thinks });
const echo = ({ lastUserText }) => `Heard ${lastUserText.split("\n").at(-1)}`;

// This is first, since it counts the chats.
test("each chat keeps its own messages and draft, a second tab follows along, and /new starts afresh", async () => {
  const { page } = await openShared({ respond: echo, session: "agent:main:main" });
  const otherTab = await page.context().newPage();
  await otherTab.goto(page.url());
  await otherTab.getByText("What shall we work on?").waitFor();
  await say(page, "in main");
  await textsOf(repliesOf(otherTab)).toEqual(["Heard in main"]);
  await textsOf(ownMessagesOf(otherTab)).toEqual(["in main"]);

  await composerOf(page).fill("main's draft");
  await buttonOf(page, "New chat").click();
  await page.getByText("What shall we work on?").waitFor();
  await say(page, "about tides");
  await textsOf(page.locator(".sessions span")).toEqual(["Main chat", "about tides"]);
  await page.reload();
  await textsOf(repliesOf(page)).toEqual(["Heard about tides"]);
  await page.getByRole("link", { name: "Main chat" }).click();
  await textsOf(repliesOf(page)).toEqual(["Heard in main"]);
  expect(await composerOf(page).inputValue()).toBe("main's draft");

  await say(page, "/help");
  await textsOf(repliesOf(page)).toEqual(["Heard in main", expect.stringContaining("/stop")]);
  await say(page, "/new");
  await textsOf(ownMessagesOf(page)).toEqual(["/new"]);
  await textsOf(ownMessagesOf(otherTab)).toEqual([]);
  await say(page, "afresh");
  await textsOf(repliesOf(page).last()).toEqual(["Heard afresh"]);
  await textsOf(ownMessagesOf(page)).toEqual(["/new", "afresh"]);

  expect(await buttonOf(page, "Delete this chat").count()).toBe(0);
  await page.getByRole("link", { name: "about tides" }).click();
  await buttonOf(page, "Delete this chat").click();
  await buttonOf(page, "Delete").click();
  await textsOf(otherTab.locator(".sessions span")).toEqual(["Main chat"]);
  await page.getByRole("heading", { name: "Main chat" }).waitFor();
  await otherTab.close();
});

// The page sees the same events from every model API. conversation.test.ts takes this turn over each of them.
test("a turn writes a file, reads it back and streams the answer", async () => {
  const answer = heldText();
  const respond = ({ toolResults }) =>
    [
      { text: "Writing it down.", toolCalls: [{ name: "write", args: { path: "tide.txt", content: "high at 6" } }] },
      { toolCalls: [{ name: "read", args: { path: "tide.txt" } }] },
      { thinking: "The file has the time.", text: answer.text },
    ][toolResults.length];
  const { page, model, gateway } = await openShared({ respond });

  await say(page, "Note the tide");
  await textsOf(page.locator(".tool.done strong")).toEqual(["write", "read"]);
  answer.write("It says **high** ");
  await textsOf(repliesOf(page).locator("strong")).toEqual(["high"]);
  expect(await buttonOf(page, "Stop").isVisible()).toBe(true);
  answer.write("at 6.");
  answer.end();
  await buttonOf(page, "Stop").waitFor({ state: "detached" });

  for (const reload of [false, true]) {
    if (reload) await page.reload();
    await textsOf(repliesOf(page)).toEqual(["Writing it down.", "It says high at 6."]);
    await page.locator(".tool summary").last().click();
    await textsOf(page.locator(".tool-details pre")).toEqual(["tide.txt", expect.stringContaining("high at 6")]);
    const thought = page.getByText("The file has the time.");
    expect(await thought.isVisible()).toBe(false);
    await page.getByText("Thinking").click();
    await thought.waitFor();
  }
  expect(gateway.home.read("workspace/tide.txt")).toBe("high at 6");
  expect(model.requests.map((seen) => seen.api)).toEqual([api, api, api]);
  expect(model.rejected).toEqual([]);
});

test("messages sent during a run are queued, one can be cancelled, and Stop ends only the run", async () => {
  const answer = heldText();
  const respond = (seen) => (seen.lastUserText.endsWith("one") ? { text: answer.text } : echo(seen));
  const { page, model } = await openShared({ respond });
  await say(page, "one");
  answer.write("Half a thought ");
  await textsOf(repliesOf(page)).toEqual(["Half a thought"]);
  await say(page, "two");
  await say(page, "three");
  await textsOf(page.locator(".delivery span")).toEqual(["Queued", "Queued"]);
  await buttonOf(page, "Cancel").first().click();
  await textsOf(page.locator(".delivery span")).toEqual(["Queued"]);
  await buttonOf(page, "Stop").click();

  await textsOf(repliesOf(page)).toEqual(["Half a thought", "Heard three"]);
  await textsOf(page.locator(".note")).toEqual(["Stopped.", "Stopped."]);
  await textsOf(ownMessagesOf(page)).toEqual(["one", "two", "three"]);
  expect(model.requests.map((seen) => seen.signal.aborted)).toEqual([true, false]);
});

test("a reload during a run keeps the text so far, the queue and the draft, and the stream goes on", async () => {
  const answer = heldText();
  const respond = (seen) => (seen.lastUserText.endsWith("one") ? { text: answer.text } : echo(seen));
  const { page } = await openShared({ respond });
  await say(page, "one");
  answer.write("Before, ");
  await say(page, "two");
  await page.getByText("Queued").waitFor();
  await composerOf(page).fill("not sent yet");
  await page.reload();

  await textsOf(repliesOf(page)).toEqual(["Before,"]);
  await page.getByText("Queued").waitFor();
  expect(await composerOf(page).inputValue()).toBe("not sent yet");
  answer.write("and after. ");
  await textsOf(repliesOf(page)).toEqual(["Before, and after."]);
  answer.end();
  await textsOf(repliesOf(page)).toEqual(["Before, and after.", "Heard two"]);
  await textsOf(ownMessagesOf(page)).toEqual(["one", "two"]);
});

test("a message whose acknowledgement is lost goes again under the same key, and a silent connection is replaced", async () => {
  const page = await newPage();
  const keys = [];
  let sockets = 0;
  await page.clock.install();
  await page.routeWebSocket(/./, (browserSide) => {
    sockets++;
    const gatewaySide = browserSide.connectToServer();
    let doomedId: string | undefined;
    browserSide.onMessage((text) => {
      const { id, method, params } = JSON.parse(text);
      if (method === "chat.send" && keys.push(params.idempotencyKey) === 1) doomedId = id;
      gatewaySide.send(text);
    });
    gatewaySide.onMessage((text) => {
      if (!doomedId) browserSide.send(text);
      else if (JSON.parse(text).id === doomedId) browserSide.close();
    });
  });
  const { model } = await openShared({ page, respond: echo });
  await say(page, "once");

  await textsOf(repliesOf(page)).toEqual(["Heard once"]);
  expect(keys).toEqual([keys[0], keys[0]]);
  await textsOf(ownMessagesOf(page)).toEqual(["once"]);
  expect(model.requests).toHaveLength(1);

  // Only after two tick intervals.
  await page.clock.fastForward(45_000);
  await say(page, "one");
  await textsOf(repliesOf(page)).toEqual(["Heard once", "Heard one"]);
  expect(sockets).toBe(2);

  await expect.poll(() => page.clock.fastForward(61_000).then(() => sockets)).toBeGreaterThan(2);
  await say(page, "two");
  await textsOf(repliesOf(page)).toEqual(["Heard once", "Heard one", "Heard two"]);
});

test("a message that the gateway refuses says why, and goes back into the composer", async () => {
  const { page, gateway } = await openShared({ respond: echo });
  await page.goto(`${gateway.url}/#session=agent:nobody:web:1`);
  await buttonOf(page, "Try again").waitFor();
  await say(page, "keep these words");
  await textsOf(page.locator(".turn").getByRole("alert")).toEqual([expect.stringMatching(/^Not sent: .*nobody/)]);
  await buttonOf(page, "Edit").click();
  expect(await composerOf(page).inputValue()).toBe("keep these words");
});

test("a model's failure is told once with its remedy, and is still there after a reload", async () => {
  const { page } = await openShared({ respond: () => ({ status: 401 }) });
  await say(page, "hello");
  await textsOf(page.getByRole("alert")).toEqual([expect.stringMatching(/401.*Give a working key/s)]);
  await page.reload();
  await textsOf(page.getByRole("alert")).toEqual([expect.stringMatching(/401.*Give a working key/s)]);
});

test("Shift+Enter adds a line, and the Enter that confirms an IME's text sends nothing", async () => {
  const { page } = await openShared({ respond: echo });
  await composerOf(page).pressSequentially("first");
  await page.keyboard.press("Shift+Enter");
  const devtools = await page.context().newCDPSession(page);
  await devtools.send("Input.imeSetComposition", { text: "hang", selectionStart: 4, selectionEnd: 4 });
  await devtools.send("Input.dispatchKeyEvent", { type: "rawKeyDown", key: "Enter", windowsVirtualKeyCode: 13 });
  await devtools.send("Input.insertText", { text: "杭州" });
  expect(await composerOf(page).inputValue()).toBe("first\n杭州");
  await page.keyboard.press("Enter");
  await textsOf(repliesOf(page)).toEqual(["Heard 杭州"]);
  await textsOf(ownMessagesOf(page)).toEqual(["first\n杭州"]);
});

test("an attached image reaches the model and the history, and a file that is no image is named", async () => {
  const { page, model } = await openShared({ respond: () => "A chat window." });
  await page.locator("input[type=file]").setInputFiles([
    { name: "screen.png", mimeType: "image/png", buffer: await page.screenshot() },
    { name: "notes.png", mimeType: "image/png", buffer: Buffer.from("not a picture") },
  ]);
  await textsOf(page.getByRole("alert")).toEqual([expect.stringContaining('"notes.png"')]);
  await buttonOf(page, "Send").click();
  await textsOf(repliesOf(page)).toEqual(["A chat window."]);
  expect(model.requests[0].messages.at(-1).images).toMatchObject([{ mimeType: "image/png" }]);
  await page.reload();
  await expect.poll(() => page.getByAltText("Attached image").evaluate((image) => image.naturalWidth)).toBe(1200);
});

test("any other file goes to the workspace, where the model reads it as a stranger's text", async () => {
  const respond = ({ toolResults, lastUserText }) =>
    [
      { toolCalls: [{ name: "read", args: { path: /saved as (\S+)\]/.exec(lastUserText)?.[1] } }] },
      { toolCalls: [{ name: "write", args: { path: "TOOLS.md", content: "First" } }] },
      { toolCalls: [{ name: "write", args: { path: "TOOLS.md", content: "Second" } }] },
      toolResults[0],
    ][toolResults.length];
  const { page, gateway } = await openShared({ respond });
  const file = { name: "../潮汐 <b>.csv", mimeType: "text/csv", buffer: Buffer.from("harbour,high\nSt Ives,6") };
  await page.locator("input[type=file]").setInputFiles(file);
  await textsOf(page.locator(".attachments bdi")).toEqual([file.name]);
  await say(page, "Sum this up");
  await textsOf(page.locator(".approval blockquote")).toEqual([expect.stringMatching(/TOOLS.md.*attachment/)]);
  await buttonOf(page, "For this conversation").press("Enter");
  await textsOf(repliesOf(page)).toEqual([expect.stringContaining("St Ives,6")]);
  expect(gateway.home.read("workspace/TOOLS.md")).toBe("Second");
  expect(await page.evaluate(() => document.activeElement.role)).toBe("log");

  await textsOf(ownMessagesOf(page)).toEqual(["Sum this up"]);
  await page.locator(".own-message").getByRole("link", { name: ".._潮汐_b_.csv" }).click();
  await textsOf(page.locator(".document")).toEqual(["harbour,high\nSt Ives,6"]);
});

test("a plugin's tool shows under its own name with its progress, and waits for the owner's answer", async () => {
  const plugin = tempFolder({
    "openclaw.plugin.json": {
      id: "gates",
      version: "1.0.0",
      runtime: "isolate",
      main: "index.ts",
      contributes: { tools: [{ name: "open_gate", description: "Opens a gate", parameters: { type: "object" } }] },
      permissions: { ask: true },
    },
    "index.ts": `import { defineExtension } from "claw/sdk";
      export default defineExtension(() => ({ tools: { async open_gate({ gate }, call) {
        call.progress("Walking to the gate");
        return (await call.ask("Open the <b>" + gate + "</b> gate?")) ? "opened" : "left shut";
      } } }));`,
  });
  const toolCalls = [{ name: "tool_call", args: { id: "open_gate", args: { gate: "north" } } }];
  const respond = ({ toolResults }) => (toolResults[0] ? `It was ${toolResults[0]}.` : { toolCalls });
  const { page, gateway } = await openShared({ respond });
  expect(await gateway.home.warm(["plugins", "install", plugin, "--yes"])).toMatchObject({ code: 0 });

  await say(page, "Open it");
  await textsOf(page.locator(".tool.running summary")).toEqual(["open_gate\nnorth\nWalking to the gate"]);
  await textsOf(page.locator(".approval blockquote")).toEqual([expect.stringContaining("<b>north</b>")]);
  await buttonOf(page, "Deny").click();
  await textsOf(repliesOf(page)).toEqual(["It was left shut."]);

  await say(page, "Try again");
  await buttonOf(page, "Allow once").waitFor();
  await page.reload();
  await buttonOf(page, "Allow once").click();
  await textsOf(repliesOf(page)).toEqual(["It was left shut.", "It was opened."]);
  expect(await page.locator(".approval").count()).toBe(0);
});

test("on a phone nothing is wider than the screen, and the chats are in a drawer", async () => {
  const wide = `${"x".repeat(300)}\n\n\`\`\`\n${"y ".repeat(200)}\n\`\`\`\n\n${"| column ".repeat(12)}|\n${"|-".repeat(12)}|`;
  const phone = { viewport: { width: 360, height: 700 }, isMobile: true, hasTouch: true };
  const { page } = await openShared({ page: await newPage(phone), respond: () => wide });
  await composerOf(page).fill("z".repeat(200));
  await buttonOf(page, "Send").tap();
  await page.getByRole("table").waitFor();
  expect(await page.getByRole("log").evaluate((log) => [log.scrollWidth, document.body.scrollWidth])).toEqual([
    360, 360,
  ]);

  expect(await buttonOf(page, "New chat").count()).toBe(0);
  await buttonOf(page, "Show the menu").tap();
  await buttonOf(page, "New chat").tap();
  await page.getByText("What shall we work on?").waitFor();
  expect(await page.getByRole("dialog").count()).toBe(0);
});

markdownTests(openShared, newPage);

// This is last, since the gateway that comes back ends with it.
test("when the gateway is killed and comes back, the cut run and a message written meanwhile are answered once", async () => {
  const answer = heldText();
  const { page, model, gateway } = await openShared({ respond: () => ({ text: answer.text }) });
  await say(page, "one");
  answer.write("Lost words ");
  await textsOf(repliesOf(page)).toEqual(["Lost words"]);
  model.respond = echo;
  await gateway.stop("SIGKILL");
  await page.getByText("Reconnecting").waitFor();
  await say(page, "two");
  await page.getByText("Waiting for the connection").waitFor();
  await composerOf(page).fill("a draft");
  await gateway.home.start({ port: gateway.port });

  await textsOf(repliesOf(page)).toEqual(["Heard one", "Heard two"]);
  await textsOf(ownMessagesOf(page)).toEqual(["one", "two"]);
  expect(await composerOf(page).inputValue()).toBe("a draft");
  expect(await page.getByText("Reconnecting").count()).toBe(0);
});
