import { expect } from "vitest";
import { startWeComApp } from "../../stand-ins/wecom-app.ts";
import { converse } from "../conversation.ts";
import { trial } from "../trial.ts";

const job = "Pairs a stranger, answers in a direct chat, and sends unasked";
const needs = "Sees its token and AES key, with which it checks and decrypts";

trial("@openclaw-china/wecom-app", { job, needs }, async (start) => {
  const wecom = await startWeComApp({ isOnInternet: true });
  async function whenReady(gateway) {
    wecom.url = `${gateway.url}/channels/wecom-app`;
    await expect.poll(wecom.verifiesUrl).toBe(true);
  }
  const { review } = await converse(start, wecom, { channel: "wecom-app", group: "", whenReady, sendsUnasked: true });
  expect(review).not.toContain("see the value of its secret WECOM_APP_CORP_SECRET");
  expect(await wecom.say({ text: "forged", signer: "a guess" })).toBe(401);
});
