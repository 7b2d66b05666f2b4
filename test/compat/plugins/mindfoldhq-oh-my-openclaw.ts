import { expect } from "vitest";
import { call } from "../../support/scenario.ts";
import { promptFor, trial } from "../trial.ts";

const job = "Sets up a handbook in the workspace, and shows each agent the assignments in its inbox";

trial("@mindfoldhq/oh-my-openclaw", { job }, async (start) => {
  const rig = await start();
  expect((await rig.home.warm(["omo-init"])).stdout).toContain("Handbook bootstrapped");
  await expect.poll(() => rig.home.read("workspace/handbook/scripts/task-kit/task_create.py")).toContain("def ");
  for (const [to, task] of Object.entries({ main: "Sand the keel", forge: "Weld the rail" })) {
    const content = `---\nto: ${to}\nsummary: ${task}\n---\n`;
    await rig.client.say(call("write", { path: `handbook/inbox/assignments/${to}.md`, content }), "lead");
  }
  const prompt = await promptFor(rig, "What is there to do?");
  expect(prompt).toMatch(/Inbox Assignments.*Sand the keel/);
  expect(prompt).not.toContain("Weld the rail");
});
