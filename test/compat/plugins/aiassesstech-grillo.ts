import { expect } from "vitest";
import { useTool } from "../../support/openclaw-plugin.ts";
import { configure, trial } from "../trial.ts";

const job = "Puts a questionnaire to an agent's model";
const fails = "It calls the model itself, with the provider's key from the gateway's config, which no plugin may read";

trial("@aiassesstech/grillo", { job, fails }, async (start) => {
  const { client } = await start({ commands: [configure("grillo", { healthCheckKey: "hck_0123456789abcdef" })] });
  const args = { agentId: "main", model: "test/test-model", dryRun: true };
  expect(await useTool(client, "grillo_assess", args)).toMatch(/# main — (PASSED|FAILED)/);
});
