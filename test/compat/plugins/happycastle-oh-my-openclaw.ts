import { expect } from "vitest";
import { useTool } from "../../support/openclaw-plugin.ts";
import { configure, promptFor, trial } from "../trial.ts";

const job = "Starts a workflow on a keyword, and reminds the agent of its unfinished to-dos";
const needs = "Its personas do nothing, as they rewrite the protected `AGENTS.md`";

trial("@happycastle/oh-my-openclaw", { job, needs, isPartial: true }, async (start) => {
  const rig = await start({ commands: [configure("oh-my-openclaw", { todo_enforcer_enabled: true })] });
  expect(await promptFor(rig, "hello")).not.toContain("ULTRAWORK MODE");
  expect(await promptFor(rig, "ultrawork: paint the hull")).toContain("ULTRAWORK MODE");
  expect(await useTool(rig.client, "omoc_todo_create", { content: "Sand the keel" })).toContain("pending");
  expect(await promptFor(rig, "go on")).toMatch(/Incomplete todos:[^"]*Sand the keel/);
  expect((await rig.client.say("/todos")).text).toContain("Sand the keel");
});
