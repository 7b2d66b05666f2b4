import { execFileSync } from "node:child_process";
import { percentile } from "./measure.ts";

/** Runs the jobs in turn, again and again, so that all meet the same load. Gives the median of each one's results. */
export async function inTurns(rounds: number, jobs: (() => Promise<number | number[]> | number)[]) {
  const results = jobs.map(() => []);
  for (let round = 0; round < rounds; round++) {
    for (const [index, job] of jobs.entries()) results[index].push(await job());
  }
  return results.map((values) => percentile(values.flat(), 50));
}

/** From the spawn to the end of a Node with these arguments, which must succeed. */
export function nodeMs(args: string[], env: object) {
  const start = performance.now();
  execFileSync(process.execPath, args, { env, maxBuffer: 2 ** 24 });
  return performance.now() - start;
}

const SPAN_MS = 20_000;

/** The median of at least so many tries. A quick product gets more, so that no one slow second of the machine decides. */
export async function medianOfTries(least: number, once: () => Promise<number>) {
  const values: number[] = [];
  const endsAt = performance.now() + SPAN_MS;
  while (values.length < least || performance.now() < endsAt) values.push(await once());
  return percentile(values, 50);
}
