import { expect } from "vitest";
import { startFeishu } from "../../stand-ins/feishu.ts";
import { tempFolder } from "../../support/temp.ts";
import { CHATTING, converse } from "../conversation.ts";
import { trial } from "../trial.ts";

trial("@openclaw/feishu", { job: CHATTING }, async (start) => {
  const feishu = await startFeishu({ isOnInternet: true });
  const options = { channel: "feishu", person: "ou_ann", group: "oc_group", sendsUnasked: true };
  const { review, home } = await converse(start, feishu, options);
  expect(feishu.events.answers).toMatchObject([{ code: 200 }, { code: 200 }, { code: 200 }]);
  const path = `${tempFolder({ "plan.txt": "the plan" })}/plan.txt`;
  await home.arrange(["message", "send", "--channel", "feishu", "--target", "oc_group", "--media", path]);
  await expect.poll(() => Buffer.from(feishu.sent.at(-1).file?.bytes ?? []).toString()).toBe("the plan");
  expect(review).not.toContain("see the value of its secret FEISHU_APP_SECRET");
});
