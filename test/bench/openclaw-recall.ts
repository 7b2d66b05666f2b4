// Prints OpenClaw's scores on the recall set, whose notes are in the workspace. Its gateway and its CLI take seconds for
// each search, so this calls the search manager that both use. measures/recall.ts starts it.
import { createRequire } from "node:module";
import { join } from "node:path";
import { recallSet, scoreRecall, TOP } from "../support/recall.ts";
import { hasOnlyLoopback } from "./namespace.ts";

if (!hasOnlyLoopback()) throw new Error("OpenClaw runs only where loopback is the only network");
const [bin, workspace, tokenizer] = process.argv.slice(2);
const sdk = await import(createRequire(bin).resolve("openclaw/plugin-sdk/memory-host-search"));
const cfg = {
  agents: { defaults: { workspace } },
  memory: { search: { provider: "none", store: { fts: { tokenizer } } } },
  logging: { file: join(process.env.HOME, "openclaw.log") },
};
const { manager, error } = await sdk.getActiveMemorySearchManager({ cfg, agentId: "main", purpose: "cli" });
if (!manager) throw new Error(`OpenClaw has no memory search: ${error}`);
await manager.sync({ reason: "cli", force: true });

const { files, questions } = recallSet();
const indexed = manager.status().files;
if (indexed !== Object.keys(files).length) throw new Error(`OpenClaw indexed only ${indexed} notes`);
// Without a lowest score, which claw keeps.
const search = (query: string) => manager.search(query, { maxResults: TOP, minScore: 0 });
const scores = await scoreRecall(questions, async (query) => (await search(query)).map(({ path }) => path));
process.stdout.write(`\n${JSON.stringify(scores)}`, () => process.exit());
