import type { Measure } from "../measure.ts";
import { medianOfTries } from "../timing.ts";
import { converse } from "../turns.ts";

const STARTS = 5;

export default (async ({ withGateway }) => {
  const value = await medianOfTries(STARTS, () =>
    withGateway(async ({ client, spawnedAt }) => {
      await converse(client, 1);
      return performance.now() - spawnedAt;
    }),
  );
  return [{ label: "Start to first reply", unit: "ms", value, times: 12 }];
}) satisfies Measure;
