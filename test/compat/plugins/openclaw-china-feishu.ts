import { expect } from "vitest";
import { startFeishu } from "../../stand-ins/feishu.ts";
import { CHATTING, converse } from "../conversation.ts";
import { trial } from "../trial.ts";

trial("@openclaw-china/feishu", { job: CHATTING }, async (start) => {
  const options = { channel: "feishu", person: "ou_ann", group: "oc_group", sendsUnasked: true };
  const { review } = await converse(start, await startFeishu({ isOnInternet: true }), options);
  expect(review).not.toContain("see the value");
});
