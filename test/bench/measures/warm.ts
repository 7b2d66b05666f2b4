import type { Measure } from "../measure.ts";
import { cpuMs, memoryMiB } from "../process-tree.ts";
import { converseAtOnce, SESSIONS_AT_ONCE } from "../turns.ts";

const ROUNDS_BEFORE = 10;
const ROUNDS = 5;

export default (async ({ withGateway, isClaw }) => {
  if (!isClaw) return [];
  return withGateway(async ({ client, pid }) => {
    for (let round = 0; round < ROUNDS_BEFORE; round++) await converseAtOnce(client);
    const cpuBefore = cpuMs(pid);
    const startedAt = performance.now();
    let turns = 0;
    for (let round = 0; round < ROUNDS; round++) turns += (await converseAtOnce(client)).length;
    const value = (turns * 1000) / (performance.now() - startedAt);
    return [
      { label: `Warm: turns a second, ${SESSIONS_AT_ONCE} sessions`, unit: "", value, higherIsBetter: true },
      { label: "Warm: a turn, CPU time", unit: "ms", value: cpuBefore && (cpuMs(pid) - cpuBefore) / turns },
      { label: "Warm: memory", unit: "MiB", value: memoryMiB(pid) },
    ];
  });
}) satisfies Measure;
