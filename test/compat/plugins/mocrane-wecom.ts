import { expect } from "vitest";
import { startWeCom } from "../../stand-ins/wecom.ts";
import { CHATTING, converse } from "../conversation.ts";
import { trial } from "../trial.ts";

const needs = "Tried as a robot in callback mode. Sees its token and AES key, with which it checks and decrypts";

trial("@mocrane/wecom", { job: CHATTING, needs }, async (start) => {
  const wecom = startWeCom();
  const settings = { "bot.token": wecom.config.token, "bot.encodingAESKey": wecom.config.encodingAESKey };
  async function whenReady(gateway) {
    wecom.url = `${gateway.url}/plugins/wecom/bot`;
    await expect.poll(wecom.verifiesUrl).toBe(true);
  }
  await converse(start, wecom, { channel: "wecom", settings, whenReady });
});
