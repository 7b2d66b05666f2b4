// The limits on what a chat service sends, between its channel and the model.
import { expect, test } from "vitest";
import { Assembly } from "../../../extensions/feishu/frames.ts";
import { pipeFiles, startPipe } from "../../support/pipe-channel.ts";
import { scenario } from "../../support/scenario.ts";
import { times } from "../inputs.ts";

test("a quote, a line of a group's history and the reach of a mention pattern", async () => {
  const pipe = await startPipe();
  const { model } = await scenario({
    respond: () => "Fine.",
    plugins: [pipeFiles()],
    config: {
      channels: { pipe: { ...pipe.config, allowFrom: ["ann"], groups: { crew: {} } } },
      messages: { groupChat: { mentionPatterns: ["skipper"] } },
    },
  });
  await pipe.say("ann", `${"x".repeat(190_000)} skipper`, { group: "crew" });
  await pipe.ask("ann", `${"y".repeat(3990)} skipper`, { group: "crew", quote: { text: "z".repeat(190_000) } });
  const runs = JSON.stringify(model.requests[0].body.messages).match(/x{99,}|y{99,}|z{99,}/g);
  expect(runs.map((run) => `${run.length} ${run[0]}`).sort()).toEqual(["1000 x", "2000 z", "3990 y"]);
});

test("the parts of Feishu's events", () => {
  const assembly = new Assembly();
  const add = (message_id, sum, seq) =>
    assembly.add({ headers: new Map(Object.entries({ message_id, sum, seq })), payload: Uint8Array.of(1) });
  const lastPartOf = (sum) => times(1000, (seq) => add(sum, sum, seq)).findIndex(Boolean);
  expect(["1000", "1000000", "many"].map(lastPartOf)).toEqual([999, 999, 0]);

  for (let id = 0; id < 10_000; id++) add(`${id}`, "2", "0");
  expect([add("9980", "2", "1")?.length, add("9979", "2", "1")]).toEqual([2, undefined]);
});
