// How often the right note is in the top 5, with no embeddings, on the model-labelled set in test/data/recall.
import { execFile } from "node:child_process";
import { mkdirSync, mkdtempSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { LANGUAGES, recallSet, scoreRecall, TOP } from "../../support/recall.ts";
import type { Bench, Measure } from "../measure.ts";
import { CLEAN_PATH } from "../namespace.ts";

function workspaceIn(scratch: string) {
  const workspace = mkdtempSync(join(scratch, "recall-"));
  mkdirSync(join(workspace, "memory"));
  for (const [path, text] of Object.entries(recallSet().files)) writeFileSync(join(workspace, path), text);
  return workspace;
}

function scoreClaw({ withSections, scratch }: Bench) {
  const score = ({ client }) =>
    scoreRecall(recallSet().questions, async (query) => {
      const request = { command: "memory search", args: [[query]], options: { maxResults: `${TOP}` } };
      return (await client.request("plugins.cli", request)).json.results.map(({ path }) => path);
    });
  return withSections({ memory: { search: { provider: "none" } } }, score, { workspace: workspaceIn(scratch) });
}

async function scoreOpenClaw({ product, scratch }: Bench, tokenizer: string) {
  const home = mkdtempSync(join(scratch, "home-"));
  const args = [join(import.meta.dirname, "..", "openclaw-recall.ts"), product.bin, workspaceIn(scratch), tokenizer];
  const env = { PATH: CLEAN_PATH, HOME: home, TMPDIR: scratch };
  const { stdout } = await promisify(execFile)(process.execPath, args, { env, cwd: home });
  const scores = JSON.parse(stdout.split("\n").at(-1));
  const found = scores.map(({ asked, missed }) => `${asked - missed.length} of ${asked}`);
  console.error(`OpenClaw with ${tokenizer}: ${found.join(", ")}`);
  return scores;
}

export default (async (bench) => {
  // Older releases have neither that search manager nor these keys.
  if (!bench.isClaw && bench.product.version.localeCompare("2026.9", "en", { numeric: true }) < 0) return [];
  const runs = bench.isClaw
    ? [await scoreClaw(bench)]
    : [await scoreOpenClaw(bench, "unicode61"), await scoreOpenClaw(bench, "trigram")];
  return LANGUAGES.map((language, index) => ({
    label: `Right note in the top ${TOP}: ${language}`,
    unit: "%",
    value: Math.max(...runs.map((scores) => scores[index].percent)),
    higherIsBetter: true,
  }));
}) satisfies Measure;
