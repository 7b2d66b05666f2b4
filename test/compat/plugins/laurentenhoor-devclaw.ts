import { expect } from "vitest";
import { useTool } from "../../support/openclaw-plugin.ts";
import { trial } from "../trial.ts";

const job = "Sets up an agent that hands issues to worker sessions";
const fails =
  "It makes agents and starts workers with the `openclaw` command, and rewrites the config. No plugin may do either";

trial("@laurentenhoor/devclaw", { job, fails }, async (start, refused) => {
  const { client, home } = await start();
  await useTool(client, "setup", { newAgentName: "foreman" });
  await refused(/runs the `openclaw` command/, () => expect(home.read("openclaw.json")).toContain("foreman"));
});
