// All but the last test go on with one home and one page.
import { expect, test } from "vitest";
import { textsOf, useBrowser } from "../support/browser.ts";
import { startGateway } from "../support/gateway.ts";
import { shared } from "../support/lifetime.ts";
import { buttonOf, composerOf, modelForTest, repliesOf, say } from "../support/web-chat.ts";

const newPage = useBrowser();
const stored = (page) => page.evaluate(() => JSON.stringify([{ ...localStorage }, { ...sessionStorage }]));

const started = shared(async () => {
  const gateway = await startGateway();
  const page = await newPage();
  await page.goto(gateway.address);
  return { gateway, page };
});

test("from an empty home, a server's address and key are checked, and lead to a reply from the chosen model", async () => {
  const key = "the-servers-own-key";
  const server = await modelForTest({ key, models: ["small", "large"], respond: ({ model }) => `From ${model}.` });
  const { page } = await started();
  await page.getByRole("radio", { name: "Local server" }).check();
  expect(await page.locator(".note").count()).toBe(0);

  await page.getByLabel("Server address").fill(`127.0.0.1:${server.port}`);
  for (const [typed, problem] of [
    ["", "needs a key"],
    ["a-wrong-key", "refused that key"],
  ]) {
    await page.getByLabel("if the server needs one").fill(typed);
    await buttonOf(page, "Check").click();
    await textsOf(page.getByRole("alert")).toEqual([expect.stringContaining(problem)]);
  }
  await page.getByLabel("if the server needs one").fill(key);
  await buttonOf(page, "Check").click();
  await page.getByRole("combobox", { name: "Model" }).selectOption("large");
  await buttonOf(page, "Start chatting").click();
  await say(page, "hello");
  await textsOf(repliesOf(page)).toEqual(["From large."]);
  expect(await stored(page)).not.toContain(key);
});

test("the owner can change to a service by its key alone, and then to a server that needs none", async () => {
  const key = "sk-ant-the-right-key";
  const hosted = await modelForTest({ key, respond: () => "From the service." });
  const local = await modelForTest({ models: ["small"], respond: () => "From the server." });
  const { page, gateway } = await started();
  await gateway.home.arrange(["config", "set", "env.ANTHROPIC_BASE_URL", hosted.url]);

  await page.getByRole("link", { name: "Change model" }).click();
  const keyField = page.getByRole("textbox", { name: "API key" });
  await keyField.fill("sk-ant-a-wrong-key");
  await keyField.press("Enter");
  await textsOf(page.getByRole("alert")).toEqual([expect.stringContaining("refused that key")]);
  await keyField.fill(` ${key} `);
  await keyField.press("Enter");
  await buttonOf(page, "Start chatting").click();
  await say(page, "hello");
  await textsOf(repliesOf(page)).toEqual(["From large.", "From the service."]);

  await page.getByRole("link", { name: "Change model" }).click();
  await page.getByRole("radio", { name: "Local server" }).check();
  await page.getByLabel("Server address").fill(`${local.url}/v1`);
  await buttonOf(page, "Check").click();
  await buttonOf(page, "Start chatting").click();
  await say(page, "and now?");
  await textsOf(repliesOf(page)).toEqual(["From large.", "From the service.", "From the server."]);
  await page.getByRole("link", { name: "local/small" }).waitFor();
  expect(JSON.stringify(local.requests.map(({ headers }) => headers))).not.toContain("the-servers-own-key");
});

test("the token leaves the address bar and is not stored, and the device stays signed in until it signs out", async () => {
  const { page, gateway } = await started();
  expect(page.url().replace(/#$/, "")).toBe(`${gateway.url}/`);
  expect(await page.evaluate(() => Object.keys(localStorage).sort())).toEqual(["claw.deviceKey", "claw.deviceToken"]);
  expect(await stored(page)).not.toContain(gateway.token);

  await page.goto("about:blank");
  await page.goto(`${gateway.url}/#token=from-an-old-bookmark`);
  await buttonOf(page, "Sign out of this browser").click();
  await page.getByText("claw dashboard").waitFor();
  await page.goto(gateway.address);
  await composerOf(page).waitFor();
  expect(page.url()).toBe(`${gateway.url}/`);
});

test("when the gateway's token has changed, the page asks for the new one and keeps the draft", async () => {
  const { page, gateway } = await started();
  await composerOf(page).fill("a draft");
  await gateway.stop();
  const token = "a-new-token-for-the-gateway";
  await gateway.home.arrange(["config", "set", "gateway.auth.token", token]);
  await gateway.home.start({ port: gateway.port });

  await textsOf(page.getByRole("alert")).toEqual(["This browser's sign-in is no longer valid."]);
  await page.getByLabel("Gateway token or password").fill(`${gateway.url}/#token=${token}`);
  await buttonOf(page, "Sign in").click();
  expect(await composerOf(page).inputValue()).toBe("a draft");
});

test("with a wrong clock and no secure context's APIs, a wrong password is refused and the right one signs in", async () => {
  const model = await modelForTest({ respond: () => "Hello." });
  const password = "tide & time + 100%";
  const gateway = await startGateway({ model, config: { gateway: { auth: { mode: "password", password } } } });
  const page = await newPage();
  await page.clock.setSystemTime(Date.now() - 3_600_000);
  await page.addInitScript(() => {
    delete Crypto.prototype.subtle;
    delete Crypto.prototype.randomUUID;
    delete Navigator.prototype.clipboard;
    Object.defineProperty(window, "isSecureContext", { value: false });
  });
  await page.goto(gateway.url);

  const field = page.getByLabel("Gateway token or password");
  await field.fill("a guess");
  await field.press("Enter");
  await textsOf(page.getByRole("alert")).toEqual(["That is not the gateway's token or password."]);
  await field.fill(password);
  await field.press("Enter");
  await say(page, "hi");
  await textsOf(repliesOf(page)).toEqual(["Hello."]);
  await buttonOf(page, "Copy the reply").click();
  await composerOf(page).press("ControlOrMeta+v");
  expect(await composerOf(page).inputValue()).toBe("Hello.");
});
