import { expect } from "vitest";
import { startDingTalk } from "../../stand-ins/dingtalk.ts";
import { CHATTING, converse } from "../conversation.ts";
import { trial } from "../trial.ts";

trial("@soimy/dingtalk", { job: CHATTING }, async (start) => {
  const { review } = await converse(start, await startDingTalk({ isOnInternet: true }), {
    channel: "dingtalk",
    sendsUnasked: true,
  });
  expect(review).not.toContain("see the value");
});
