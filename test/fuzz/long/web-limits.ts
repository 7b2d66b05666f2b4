// The limits of the web page, in a real Chromium.
import { imageMeta } from "image-meta";
import { expect, test } from "vitest";
import { png } from "../../extensions/media-files.ts";
import { textsOf, useBrowser } from "../../support/browser.ts";
import { buttonOf, repliesOf, say, sharedChatPage } from "../../support/web-chat.ts";
import { MIB } from "../inputs.ts";
import { saying } from "../outcomes.ts";

const open = sharedChatPage(useBrowser(), {});

test("a file and a picture that are attached in the web chat", async () => {
  const { page, model } = await open({ respond: () => "Seen." });
  await page.locator("input[type=file]").setInputFiles([
    { name: "wide.png", mimeType: "image/png", buffer: png(4000, 100) },
    { name: "large.bin", mimeType: "application/octet-stream", buffer: Buffer.alloc(16 * MIB + 1) },
  ]);
  await textsOf(page.getByRole("alert")).toEqual([saying("16")]);
  await buttonOf(page, "Send").click();
  await textsOf(repliesOf(page)).toEqual(["Seen."]);
  const [{ data }] = model.requests[0].messages.at(-1).images;
  expect(imageMeta(Buffer.from(data, "base64")).width).toBe(2000);
});

test("nested markup in a reply", async () => {
  const { page } = await open({ respond: () => `${"**a ".repeat(2000)}deep${" a**".repeat(2000)}` });
  await say(page, "Go");
  await textsOf(repliesOf(page)).toEqual([saying("deep")]);
  // The paragraph is the first level.
  expect(await repliesOf(page).locator("strong").count()).toBeOneOf([39, 40]);
});
