// A gateway whose model makes the calls that a test plans, while the owner's own words stay apart from them.
import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { expect } from "vitest";
import { said } from "./scenario.ts";
import { tempFolder, writeFiles } from "./temp.ts";

const plans = new Map();

/** A message to which the model answers with this call. */
export function plan(name, args, words = "Go on") {
  const id = randomUUID();
  plans.set(id, [{ name, args }]);
  return `${words} #${id}`;
}

/** For `respond`. */
export function planned(seen) {
  if (seen.toolResults.length > 0) return seen.toolResults.join("\n");
  const toolCalls = plans.get(/#(\S+)$/.exec(said(seen))?.[1]);
  return toolCalls ? { toolCalls } : "Hello";
}

export const skillFile = (name, body, more = "") =>
  `---\nname: ${name}\ndescription: The ${name} skill\n${more}---\n${body}\n`;

/** Adds what a test of skills needs to the parts of a `shellScenario`. */
export function withSkills(parts) {
  const { home, client, question, answer } = parts;
  async function tool(name, args, words = undefined) {
    return (await client.say(plan(name, args, words), client.session)).text;
  }
  return {
    ...parts,
    tool,
    sh: (command, args = {}, words = undefined) => tool("exec", { command, ...args }, words),
    read: (path) => tool("read", { path }),
    /** Answers the question that this work raises, and gives both. */
    async asking(work, decision) {
      const asked = await Promise.race([question(), work.then((text) => ({ unasked: text }))]);
      expect(asked.unasked).toBeUndefined();
      await answer(asked, decision);
      return { ...asked, text: await work };
    },
    questions: () => client.events("approval.requested"),
    /** Puts a skill in the workspace, with no install. */
    place: (name, files = {}) =>
      writeFiles(join(home.workspace, "skills", name), {
        "SKILL.md": skillFile(name, "Run {baseDir}/run.sh"),
        ...files,
      }),
    async install(name, files) {
      const folder = writeFiles(join(tempFolder(), name), files);
      const { code, stdout, stderr } = await home.warm(["skills", "install", folder, "--yes"]);
      expect(code, stdout + stderr).toBe(0);
      return join(home.path, "skills", name);
    },
  };
}
