import { expect } from "vitest";
import { startWeCom } from "../../stand-ins/wecom.ts";
import { CHATTING, converse } from "../conversation.ts";
import { trial } from "../trial.ts";

const needs = "Sees its token and AES key, with which it checks and decrypts. It can only reply";

trial("@openclaw-china/wecom", { job: CHATTING, needs }, async (start) => {
  const wecom = startWeCom();
  async function whenReady(gateway) {
    wecom.url = `${gateway.url}/channels/wecom`;
    await expect.poll(wecom.verifiesUrl).toBe(true);
  }
  const { review } = await converse(start, wecom, { channel: "wecom", whenReady });
  expect(review).toContain("see the value of its secret WECOM_ENCODING_AES_KEY");
  expect(await wecom.say({ text: "forged", signer: "a guess" })).toBe(401);
});
