import type { Measure } from "../measure.ts";
import { converse, converseAtOnce, SESSIONS_AT_ONCE } from "../turns.ts";

export default (({ withGateway }) =>
  withGateway(async ({ client }) => {
    await converse(client);
    const startedAt = performance.now();
    const turns = await converseAtOnce(client);
    const value = (turns.length * 1000) / (performance.now() - startedAt);
    return [
      { label: `Turns a second, ${SESSIONS_AT_ONCE} sessions`, unit: "", value, higherIsBetter: true, times: 25 },
    ];
  })) satisfies Measure;
