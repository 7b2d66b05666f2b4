// Indexing and searching 1,000 and 10,000 notes, and what a chat turn takes meanwhile.
import { mkdirSync, mkdtempSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { LANGUAGES, partsOf, recallSet, seededPicker } from "../../support/recall.ts";
import { type Bench, type Measure, percentile } from "../measure.ts";
import { cpuMs } from "../process-tree.ts";
import { converse, converseInSeries } from "../turns.ts";

const LINES_IN_NOTE = 12;
const KEYWORDS = { provider: "none" };
const EMBEDDINGS = { provider: "test", model: "embed", outputDimensionality: 768 };

/** Each note has lines of one language from the recall set, so every question's words are in many notes. */
function writeNotes(workspace: string, count: number) {
  const pick = seededPicker();
  const pools = LANGUAGES.map((language) => Object.values(partsOf(language)).flat());
  mkdirSync(join(workspace, "memory"), { recursive: true });
  for (let note = 0; note < count; note++) {
    const pool = pools[note % pools.length];
    const line = () => `- ${pool[pick(pool.length)].split("\t")[0]} (ref ${pick(1e6)})\n`;
    writeFileSync(join(workspace, "memory", `day-${note}.md`), Array.from({ length: LINES_IN_NOTE }, line).join(""));
  }
}

function measureSize({ withSections, scratch }: Bench, count: number, embeddings: object) {
  const workspace = mkdtempSync(join(scratch, "notes-"));
  const work = async ({ client, pid }) => {
    const run = async (command: string, args = [], options = {}) =>
      (await client.request("plugins.cli", { command, args, options })).json;
    async function cpuOf(job: () => Promise<unknown>) {
      const before = cpuMs(pid);
      await job();
      return before === undefined ? undefined : cpuMs(pid) - before;
    }
    async function turnsDuring(job: Promise<unknown>) {
      let isDone = false;
      const done = job.finally(() => (isDone = true));
      const times = [];
      while (!isDone) times.push(...(await converse(client, 3)));
      await done;
      return times;
    }

    // With no notes yet, so that starting the processes is not counted.
    await run("memory index");
    await converse(client);
    const idleTurns = await converseInSeries(client, 50);
    writeNotes(workspace, count);
    const index = await cpuOf(async () => {
      const [{ status }] = await run("memory index");
      if (status.files < count) throw new Error(`Only ${status.files} of ${count} notes were indexed`);
      if (embeddings === EMBEDDINGS && status.embedded < status.chunks) throw new Error(status.warning);
    });
    const { questions } = recallSet();
    const searchAll = async () => {
      for (const { question } of questions) {
        const { warning } = await run("memory search", [[question]]);
        if (warning) throw new Error(warning);
      }
    };
    const search = (await cpuOf(searchAll)) / questions.length || undefined;
    if (embeddings === EMBEDDINGS) return { search };
    const busyTurns = await turnsDuring(run("memory index", [], { force: true }).then(searchAll));
    return { index, search, idleTurns, busyTurns };
  };
  return withSections({ memory: { search: { ...embeddings, sync: { watch: false } } } }, work, { workspace });
}

export default (async (bench) => {
  if (!bench.isClaw) return [];
  const small = await measureSize(bench, 1000, KEYWORDS);
  const large = await measureSize(bench, 10_000, KEYWORDS);
  const hybrid = await measureSize(bench, 10_000, EMBEDDINGS);
  const turn = (label: string, times: number[], percent: number) => ({
    label,
    unit: "ms",
    value: percentile(times, percent),
  });
  return [
    { label: "Indexing 1,000 notes: CPU", unit: "ms", value: small.index },
    { label: "Indexing 10,000 notes: CPU", unit: "ms", value: large.index, under: small.index && 12 * small.index },
    { label: "A search of 1,000 notes: CPU", unit: "ms", value: small.search, under: 50 },
    { label: "A search of 10,000 notes: CPU", unit: "ms", value: large.search, under: 50 },
    { label: "A search of 10,000 notes with embeddings: CPU", unit: "ms", value: hybrid.search, under: 50 },
    turn("A turn while memory is idle: median", large.idleTurns, 50),
    turn("A turn while 10,000 notes are indexed and searched: median", large.busyTurns, 50),
    turn("A turn while 10,000 notes are indexed and searched: 99th percentile", large.busyTurns, 99),
  ];
}) satisfies Measure;
