import { existsSync } from "node:fs";
import { expect } from "vitest";
import { useTool } from "../../support/openclaw-plugin.ts";
import { trial } from "../trial.ts";

const job = "Sets up the model with which it transcribes voice notes";
const fails =
  "Its code only reports a status. The work is a script, run by hand on the host, that downloads a model and edits OpenClaw's config";

trial("@nicfox77/parakeet-stt", { job, fails }, async (start, refused) => {
  const { client } = await start({ config: { tools: { alsoAllow: ["parakeet_status"] } } });
  const { modelPath } = JSON.parse(await useTool(client, "parakeet_status"));
  await refused(/parakeet:install/, () => expect(existsSync(modelPath)).toBe(true));
});
