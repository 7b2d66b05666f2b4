import { expect, test } from "vitest";
import { recallSet, scoreRecall, TOP } from "../support/recall.ts";
import { callAll, said, scenario } from "../support/scenario.ts";
import { writeFiles } from "../support/temp.ts";

const AT_ONCE = 12;

test("with no embeddings, the right note is in the top 5 for 90% of the questions in each language", async () => {
  const { files, questions } = recallSet();
  const answers = new Map();
  const respond = (seen) => {
    const toolCalls = JSON.parse(said(seen).slice("call ".length));
    if (seen.toolResults.length === 0) return { toolCalls };
    for (const [index, { args }] of toolCalls.entries()) answers.set(args.query, seen.toolResults[index]);
    return "done";
  };
  const config = { agents: { defaults: { memorySearch: { provider: "none" } } } };
  const { home, client } = await scenario({ respond, config });
  writeFiles(home.workspace, files);
  for (let start = 0; start < questions.length; start += AT_ONCE) {
    const some = questions.slice(start, start + AT_ONCE);
    const calls = some.map(({ question }) => ["memory_search", { query: question, maxResults: TOP }]);
    expect(await client.say(callAll(...calls), `part${start}`)).toMatchObject({ text: "done" });
  }

  const search = async (question) => JSON.parse(answers.get(question)).results.map(({ path }) => path);
  for (const { language, asked, percent, missed } of await scoreRecall(questions, search)) {
    expect(asked).toBeGreaterThanOrEqual(20);
    expect.soft(percent, `${language} missed ${missed.join(" | ")}`).toBeGreaterThanOrEqual(90);
  }
});
