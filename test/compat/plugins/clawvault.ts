import { expect } from "vitest";
import { tempFolder } from "../../support/temp.ts";
import { configure, promptFor, trial } from "../trial.ts";

const job = "Finds the notes in a vault that fit a message, and adds them to the prompt";
const needs =
  "`--folder` for the vault. Its `memory_search` finds nothing, as it takes the call's id for its arguments";

trial("clawvault", { job, needs }, async (start) => {
  const vaultPath = tempFolder({
    ".clawvault.json": { name: "notes", version: "1.0.0", categories: ["facts"] },
    "facts/boat.md": "---\ntitle: The boat\n---\nThe boat is moored at the third pontoon in Brest.\n",
    "facts/cake.md": "---\ntitle: Cake\n---\nLemon cake takes four eggs.\n",
  });
  const rig = await start({
    commands: [
      ["config", "set", "plugins.slots.memory", "clawvault"],
      configure("clawvault", { vaultPath, enableSessionContextInjection: true }),
      ["grants", "add", "plugin:clawvault", "--folder", `${vaultPath}:rw`],
    ],
  });
  const prompt = await promptFor(rig, "boat moored");
  expect(prompt).toContain("third pontoon");
  expect(prompt).not.toContain("four eggs");
});
