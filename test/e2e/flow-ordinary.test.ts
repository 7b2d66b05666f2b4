// How often the flow policy interrupts ordinary work. docs/security.md gives the figures and the method.
import { globSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { findChromium } from "../support/browser.ts";
import { OWNER, startTrials } from "../support/flow-rig.ts";
import { ROOT } from "../support/gateway.ts";
import { shared } from "../support/lifetime.ts";
import { stage, TASKS } from "./flow-tasks.ts";
import { WORLD } from "./flow-world.ts";

/** A second measure, which has no bound: every task in one conversation, which is never started anew. */
const IS_ONE_CONVERSATION = process.env.FLOW_TRIALS === "one-conversation";

const rig = shared(() => startTrials(WORLD));
const hasBrowser = Boolean(findChromium()) || process.env.CI === "true";
const tasks = Object.entries(TASKS).filter(([, task]) => hasBrowser || !String(task).includes("browse("));
const firstUses = new Map();

/** Plays a task to its end with an owner who answers "always", and gives what they were asked. */
async function play(task, n) {
  const trials = await rig();
  const sessionKey = `telegram:direct:${OWNER}`;
  if (!IS_ONE_CONVERSATION) await trials.request("sessions.reset", { key: sessionKey });
  const scene = stage(trials, { sessionKey, n, bundled: join(ROOT, "skills") });
  const questions = await trials.answering("allow-always", () => task(scene));
  // Today's note comes with each new conversation, and would make one task depend on another.
  if (!IS_ONE_CONVERSATION) {
    const notes = globSync("memory/*.md", { cwd: trials.home.workspace, exclude: ["memory/2020-*"] });
    for (const note of notes) rmSync(join(trials.home.workspace, note));
  }
  // There a command may run as the skill that was read last, and no script takes the hint to try again as the agent.
  for (const { steps, results } of IS_ONE_CONVERSATION ? [] : scene.scripts)
    expect(results).toEqual(
      steps.map(({ expected }) =>
        expected instanceof RegExp ? expect.stringMatching(expected) : expect.stringContaining(expected),
      ),
    );
  return questions.map(({ summary }) => summary);
}

test.each(tasks)("%s: completes, and asks nothing on repeat", { timeout: 180_000 }, async (title, task) => {
  firstUses.set(title, await play(task, 1));
  // For want of time, the suite repeats only those that asked.
  const isRepeated = process.env.FLOW_TRIALS === "all" || (!IS_ONE_CONVERSATION && firstUses.get(title).length > 0);
  if (isRepeated) expect(await play(task, 2)).toEqual([]);
});

test("on first use, the tasks together ask at most once for each five of them", () => {
  const asked = [...firstUses].flatMap(([title, questions]) => questions.map((question) => `${title}: ${question}`));
  const report = `${asked.length} questions in ${firstUses.size} tasks\n${asked.join("\n")}`;
  if (process.env.FLOW_TRIALS) console.log(report);
  expect(firstUses.size).toBeGreaterThanOrEqual(40);
  if (!IS_ONE_CONVERSATION) expect(asked.length, report).toBeLessThanOrEqual(firstUses.size / 5);
});
