import { mkdtempSync } from "node:fs";
import { join } from "node:path";
import type { Measure } from "../measure.ts";

export default (async ({ isClaw, scratch }) => {
  if (!isClaw) return [];
  const { innerGateway } = await import("../../support/inner-gateway.ts");
  const { LONG_SESSION_DEFAULTS, playLongSession } = await import("../../support/long-session.ts");
  async function play(hundreds: number, seed: number) {
    const inner = innerGateway(mkdtempSync(join(scratch, "long-")), LONG_SESSION_DEFAULTS);
    const { costs, unexpected } = await playLongSession(inner, { session: "main", hundreds, seed });
    await inner.close();
    const [wrong] = [...inner.faults, ...unexpected];
    if (wrong) throw new Error(`The long session went wrong: ${wrong}`);
    return costs;
  }

  // Or the first hundred would also pay for compiling the code, and any last hundred would look cheap.
  await play(10, 1);
  const costs = await play(50, 7);
  const [first, last] = [costs[0], costs.at(-1)];
  return [
    { label: "5,000 turns: CPU time of the first hundred", unit: "ms", value: first.cpuMs },
    { label: "5,000 turns: last hundred against first, CPU", unit: "×", value: last.cpuMs / first.cpuMs, under: 1.5 },
    {
      label: "5,000 turns: last hundred against first, tokens",
      unit: "×",
      value: last.tokens / first.tokens,
      under: 1.5,
    },
  ];
}) satisfies Measure;
