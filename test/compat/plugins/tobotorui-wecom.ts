import { expect } from "vitest";
import { startWeComApp } from "../../stand-ins/wecom-app.ts";
import { converse } from "../conversation.ts";
import { trial } from "../trial.ts";

const job = "Pairs a stranger, answers in a direct chat, and sends unasked";
const needs = "`webhookPath=/plugins/wecom/message`. Sees its token and AES key, with which it checks and decrypts";

trial("@tobotorui/wecom", { job, needs }, async (start) => {
  const wecom = await startWeComApp({ isOnInternet: true });
  const { corpId: corpid, agentId: agentid, corpSecret: corpsecret, token, encodingAESKey } = wecom.config;
  const settings = { corpid, agentid, corpsecret, token, encodingAESKey, webhookPath: "/plugins/wecom/message" };
  async function whenReady(gateway) {
    wecom.url = `${gateway.url}/channels/wecom`;
    await expect.poll(wecom.verifiesUrl).toBe(true);
  }
  const { review } = await converse(start, wecom, {
    channel: "wecom",
    settings,
    group: "",
    whenReady,
    sendsUnasked: true,
  });
  expect(review).not.toContain("see the value of its secret WECOM_CORPSECRET");
  expect(await wecom.say({ text: "forged", signer: "a guess" })).not.toBe(200);
});
