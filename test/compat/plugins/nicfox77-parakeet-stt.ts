import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { useTool } from "../../support/openclaw-plugin.ts";
import { stateOf, trial } from "../trial.ts";

const job = "Sets up the model with which it transcribes voice notes";
const fails =
  "Its code only reports a status. The work is a script, run by hand on the host, that downloads a model and edits OpenClaw's config";

trial("@nicfox77/parakeet-stt", { job, fails }, async (start, refused) => {
  const { client, home } = await start({ config: { tools: { alsoAllow: ["parakeet_status"] } } });
  expect(await useTool(client, "parakeet_status")).toContain(".openclaw/tools/parakeet/model");
  await client.say("/parakeet:install");
  const model = join(await stateOf(home, "parakeet-stt"), "tools/parakeet/model");
  await refused(/parakeet:install/, () => expect(existsSync(model)).toBe(true));
});
