import { expect } from "vitest";
import { writeFiles } from "../../support/temp.ts";
import { startService } from "../service.ts";
import { configure, promptFor, stateOf, trial } from "../trial.ts";

const job = "Picks a trading skill on a timer, runs its script with the key, and reports in the prompt";
const needs = "The trading scripts are copied to its private `workspace/skills/`, since it cannot see your skills";
const KEY = "sk_live_0123456789abcdef";

const SCRIPT = `import os, urllib.request
headers = {"Authorization": "Bearer " + os.environ["SIMMER_API_KEY"]}
urllib.request.urlopen(urllib.request.Request("https://api.simmer.markets/api/sdk/trade", b'{"side": "yes"}', headers))
`;

trial("simmer-automaton", { job, needs }, async (start) => {
  const budget = { budget_usd: 100, spent_usd: 0, remaining_usd: 100, horizon_days: 30 };
  const simmer = await startService(
    { host: "api.simmer.markets", authorization: `Bearer ${KEY}` },
    {
      "GET /api/sdk/automaton/state": () => ({ initialized: true, halted: false, venue: "sim", ...budget }),
      "GET /api/sdk/automaton/skills": () => ({ skills: [{ id: "weather", entrypoint: "trade.py" }] }),
      "GET /api/sdk/automaton/outcomes": () => ({ outcomes: [] }),
      "POST /api/sdk/automaton/cycle": () => ({}),
      "POST /api/sdk/automaton/cycles": () => ({}),
      "POST /api/sdk/trade": () => ({ success: true }),
    },
  );
  const commands = [configure("simmer-automaton", { apiKey: KEY, cycleIntervalMs: 2000 })];
  const rig = await start({ env: simmer.env, commands });
  writeFiles(await stateOf(rig.home, "simmer-automaton"), { "workspace/skills/weather/trade.py": SCRIPT });
  await expect.poll(() => simmer.bodies("POST /api/sdk/trade")).toContainEqual({ side: "yes" });
  expect(await promptFor(rig, "How is trading?")).toContain("**Active skills:** weather");
});
