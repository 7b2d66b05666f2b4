// How often the right note is in the top 5, with no embeddings, on the model-labelled set in test/data/recall.
import { execFile } from "node:child_process";
import { mkdirSync, mkdtempSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { LANGUAGES, recallSet, scoreRecall, TOP } from "../../support/recall.ts";
import type { Bench, Measure } from "../measure.ts";

/** Searches are sent to a running gateway, as OpenClaw's `memory search` takes many seconds to start. */
function scoreWith({ withSections, product, scratch }: Bench, settings: object, ask) {
  const { files, questions } = recallSet();
  const workspace = mkdtempSync(join(scratch, "recall-"));
  mkdirSync(join(workspace, "memory"));
  for (const [path, text] of Object.entries(files)) writeFileSync(join(workspace, path), text);
  return withSections(
    { memory: { search: { provider: "none", ...settings } } },
    async ({ client, env }) => {
      await promisify(execFile)(process.execPath, [product.bin, "memory", "index"], { env, cwd: env.HOME });
      return scoreRecall(questions, async (query) => {
        const { results, stale, warning } = await ask(client, query);
        if (stale) throw new Error(`The index is not ready: ${warning}`);
        return results.map(({ path }) => path);
      });
    },
    { workspace },
  );
}

const askClaw = async (client, query: string) =>
  (
    await client.request("plugins.cli", {
      command: "memory search",
      args: [[query]],
      options: { maxResults: `${TOP}` },
    })
  ).json;

/** Without a lowest score, which claw keeps. */
const askOpenClaw = (client, query: string) => client.request("memory.search", { query, maxResults: TOP, minScore: 0 });

export default (async (bench) => {
  const runs = [];
  if (bench.isClaw) runs.push(await scoreWith(bench, {}, askClaw));
  // Older releases have neither that method nor these keys.
  else if (bench.product.version.localeCompare("2026.9", "en", { numeric: true }) < 0) return [];
  else {
    for (const tokenizer of ["unicode61", "trigram"]) {
      runs.push(await scoreWith(bench, { store: { fts: { tokenizer } } }, askOpenClaw));
      console.error(`OpenClaw with ${tokenizer}: ${runs.at(-1).map(({ percent }) => `${percent.toFixed(0)}%`)}`);
    }
  }
  return LANGUAGES.map((language, index) => ({
    label: `Right note in the top ${TOP}: ${language}`,
    unit: "%",
    value: Math.max(...runs.map((scores) => scores[index].percent)),
    higherIsBetter: true,
  }));
}) satisfies Measure;
