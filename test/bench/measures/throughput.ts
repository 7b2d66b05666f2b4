import type { Measure } from "../measure.ts";
import { medianOfTries } from "../timing.ts";
import { converse, converseAtOnce, SESSIONS_AT_ONCE } from "../turns.ts";

export default (async ({ withGateway }) => {
  const value = await medianOfTries(1, () =>
    withGateway(async ({ client }) => {
      await converse(client);
      const startedAt = performance.now();
      const turns = await converseAtOnce(client);
      return (turns.length * 1000) / (performance.now() - startedAt);
    }),
  );
  return [{ label: `Turns a second, ${SESSIONS_AT_ONCE} sessions`, unit: "", value, higherIsBetter: true, times: 25 }];
}) satisfies Measure;
