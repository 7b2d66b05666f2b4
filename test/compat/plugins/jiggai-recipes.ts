import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { call } from "../../support/scenario.ts";
import { tempFolder } from "../../support/temp.ts";
import { configure, trial } from "../trial.ts";

const job = "Scaffolds a team from a recipe, and dispatches a ticket that the team's agent reads";
const needs =
  "`--folder` for the team's, and `cronInstallation: off`. You add its agents and jobs yourself, as it may not change the config";

trial("@jiggai/recipes", { job, needs }, async (start) => {
  const parent = tempFolder();
  const [workspace, team] = ["workspace", "workspace-dev-team"].map((name) => join(parent, name));
  for (const folder of [workspace, team]) mkdirSync(folder);
  const { home, client } = await start({
    config: { agents: { defaults: { workspace } } },
    commands: [
      configure("recipes", { cronInstallation: "off" }),
      ["grants", "add", "plugin:recipes", "--folder", `${team}:rw`],
    ],
  });
  const recipes = (...args) => home.arrange(["recipes", ...args, "--team-id", "dev-team"]);
  await recipes("scaffold-team", "development-team");
  await recipes("dispatch", "--owner", "lead", "--request", "Sand the keel", "--yes");

  await home.arrange(["agents", "add", "lead", "--workspace", team]);
  const { text } = await client.say(call("exec", { command: "cat work/backlog/*.md" }), "agent:lead:main");
  expect(text).toContain("Sand the keel");
});
