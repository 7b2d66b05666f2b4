import { expect } from "vitest";
import { call } from "../../support/scenario.ts";
import { promptFor, trial } from "../trial.ts";

const job = "Gives the agent its skill, which `/orch` calls for, and through it a blueprint from the workspace";
const needs = "It is a skill in a plugin's package, and its code registers nothing";

trial("@gekkocompany/orchestra", { job, needs, isPartial: true }, async (start) => {
  const path = "Orchestra/repos/acme/blueprint-index.md";
  const rig = await start({ files: { [`workspace/${path}`]: "A tweet: blueprints/tweet.md" } });
  const prompt = await promptFor(rig, "/orch Write a tweet");
  expect(prompt).toContain("Run multi-step Orchestra blueprints");
  expect(rig.model.requests.at(-1).lastUserText).toContain("/orch Write a tweet");
  const skill = JSON.parse((await rig.home.warm(["skills", "info", "orchestra", "--json"])).stdout);
  expect((await rig.client.say(call("read", { path: skill.filePath }))).text).toContain("# Orchestra Skill");
  expect((await rig.client.say(call("read", { path }))).text).toContain("blueprints/tweet.md");
});
