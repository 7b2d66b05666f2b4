import { expect } from "vitest";
import { configure, promptFor, trial } from "../trial.ts";

const job = "Adds a summary of older messages once the conversation passes a limit";
const fails = "It looks for the messages in `event.context`, which this hook's event does not have in OpenClaw either";

trial("jasper-context-compactor", { job, fails, error: /to contain .<compacted-context>/ }, async (start) => {
  const rig = await start({ commands: [configure("context-compactor", { maxTokens: 20, keepRecentTokens: 1 })] });
  await rig.client.say("The boat is moored at the third pontoon. ".repeat(20));
  expect(await promptFor(rig, "Where is it?")).toContain("<compacted-context>");
});
