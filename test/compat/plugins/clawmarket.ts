import { expect } from "vitest";
import { trial } from "../trial.ts";

const job = "Offers a marketplace's models as a provider";
const fails =
  "It has no manifest, no `openclaw.extensions` and no `register`, so it is not a plugin in OpenClaw's sense";

trial("clawmarket", { job, fails, error: /there is no openclaw.plugin.json/ }, async (start) => {
  const { home } = await start();
  expect((await home.warm(["models", "list", "--all"])).stdout).toContain("clawmarket");
});
