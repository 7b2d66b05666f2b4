import { join } from "node:path";
import type { Measure } from "../measure.ts";
import { CLAW } from "../products.ts";
import { inTurns, nodeMs } from "../timing.ts";
import { converse } from "../turns.ts";

const COMMANDS = ["config get gateway.port", "skills list", "plugins list", "status"];
const ROUNDS = 21;

async function timeAll(env: object, when: string) {
  const commands = COMMANDS.map((command) => () => nodeMs([CLAW.bin, ...command.split(" ")], env));
  const [node, ...times] = await inTurns(ROUNDS, [() => nodeMs(["-e", "0"], env), ...commands]);
  return [
    { label: `\`node -e 0\`, ${when}`, unit: "ms", value: node },
    ...times.map((ms, index) => ({
      label: `\`claw ${COMMANDS[index]}\`, ${when}`,
      unit: "×",
      value: ms / node,
      under: 3,
    })),
  ];
}

export default (async ({ withGateway, isClaw, scratch }) => {
  if (!isClaw) return [];
  const { env, running } = await withGateway(
    async ({ client, env }) => {
      await converse(client, 1);
      return { env, running: await timeAll(env, "gateway running") };
    },
    {},
    join(scratch, "cli-home"),
  );
  return [...(await timeAll(env, "no gateway")), ...running];
}) satisfies Measure;
