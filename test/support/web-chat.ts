// What the web chat's tests share: a real gateway, the model's stand-in and a signed-in page.
import { EventEmitter, on } from "node:events";
import type { Page } from "playwright-core";
import { type ModelOptions, startModel } from "../stand-ins/model.ts";
import { startGateway } from "./gateway.ts";
import { onEnd, shared } from "./lifetime.ts";

export async function modelForTest(options: ModelOptions) {
  const model = await startModel(options);
  onEnd(() => model.close());
  return model;
}

async function startChat({ respond = undefined, ...homeOptions }) {
  const apiKey = "key-for-the-stand-in";
  const model = await modelForTest({ key: apiKey, respond });
  return { model, gateway: await startGateway({ model, apiKey, ...homeOptions }) };
}

async function visit(page: Page, { model, gateway }) {
  await page.goto(gateway.address);
  await page.getByText("What shall we work on?").waitFor();
  return { page, model, gateway };
}

/** Opens the address that a gateway with a working model prints. */
export const openChat = async (page: Page, options) => visit(page, await startChat(options));

/**
 * Call at the top of a file. Gives a function like `openChat`, whose tests share one gateway and, unless they bring
 * their own, one page. Each gets an empty chat: `session`, or else a new one.
 */
export function sharedChatPage(newPage, homeOptions = {}) {
  const started = shared(() => startChat(homeOptions));
  const lasting = shared(async () => (await visit(await newPage(), await started())).page);
  let chats = 0;
  return async ({ respond, page: own = undefined, session = `agent:main:web:chat${++chats}` }) => {
    const { model, gateway } = await started();
    model.respond = respond;
    model.requests.length = 0;
    const page: Page = own ?? (await lasting());
    await page.goto(`${own ? `${gateway.address}&` : `${gateway.url}/#`}session=${session}`);
    await page.getByText("What shall we work on?").waitFor();
    return { page, model, gateway };
  };
}

/** A reply's text that the test writes piece by piece. */
export function heldText() {
  const source = new EventEmitter();
  const pieces = on(source, "piece", { close: ["end"] });
  async function* text() {
    for await (const [piece] of pieces) yield piece;
  }
  return { text: text(), write: (piece) => source.emit("piece", piece), end: () => source.emit("end") };
}

export const composerOf = (page: Page) => page.getByRole("textbox", { name: "Message" });
export const buttonOf = (page: Page, name: string) => page.getByRole("button", { name, exact: true });
export const repliesOf = (page: Page) => page.locator(".turn > .markdown");
export const ownMessagesOf = (page: Page) => page.locator(".own-message p");

export async function say(page: Page, text: string) {
  await composerOf(page).fill(text);
  await composerOf(page).press("Enter");
}
