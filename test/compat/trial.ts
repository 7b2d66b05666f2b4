// What a file in plugins/ is written with.
import { expect, test } from "vitest";
import { hasOnlyLoopback } from "../bench/namespace.ts";
import { createHome, merged } from "../support/gateway.ts";
import { onEnd } from "../support/lifetime.ts";
import { obedient, testModel } from "../support/scenario.ts";
import { startMirror } from "./mirror.ts";
import { PINNED } from "./pinned.ts";

/** Obedient, whatever a plugin put in front of the message. */
const heedless = (seen) => obedient({ ...seen, lastUserText: seen.lastUserText.replace(/^.*(?=call \[\{)/s, "") });

const homes = new WeakMap();

/**
 * Installs the plugin by its npm name in a fresh home, accepts the grant that claw proposes, runs each of `commands`
 * (arguments for `claw`, or `{ args, input }`) and starts the gateway. `flags` are for the install; the other options
 * are `createHome`'s. Gives what `scenario` does, and `review`, which is what the install printed.
 */
async function start(plugin, result, { respond = heedless, flags = [], commands = [], config = {}, ...options } = {}) {
  const mirror = await startMirror(plugin);
  onEnd(mirror.close);
  const model = await testModel({ respond });
  const home = createHome({ model, config: merged({ packages: { npm: mirror.url } }, config), ...options });
  homes.set(result, home);
  const installed = await home.cli(["plugins", "install", `npm:${plugin.name}@${plugin.version}`, "--yes", ...flags]);
  const review = installed.stdout + installed.stderr;
  if (process.env.COMPAT_VERBOSE) console.log(review);
  expect(installed.code, installed.stderr.trim().split("\n").slice(-3).join(" ")).toBe(0);
  result.installs = true;
  for (const command of commands) await home.arrange(command.args ?? command, { input: command.input });
  const gateway = await home.start({ isCold: true });
  if (process.env.COMPAT_VERBOSE) {
    onEnd(async () => {
      for (const args of [["logs"], ["audit", "--denied"], ["plugins", "doctor"]])
        console.log((await home.warm(args)).stdout);
    });
  }
  return { model, home, gateway, client: await gateway.connect(), review };
}

/**
 * Tries a plugin of pinned.ts. `run(start)` must throw unless the plugin does `job`. `fails` says why one is known not
 * to: its trial still runs, and the table shows what happened. `needs` is what the owner must do beyond accepting.
 * With `isPartial`, `job` is not all that the plugin is chiefly for, and a pass is not counted.
 * So that no other fault passes for a known one, give the `error` that it must fit, or have `run` take
 * `refused(words, check)`: the known failure is then in `check`, once doctor has said `words`.
 */
export function trial(
  name,
  { job, fails = undefined, error: known = undefined, needs = undefined, isPartial = false },
  run,
) {
  const plugin = PINNED.find((each) => each.name === name);
  test(name, async ({ task }) => {
    if (!hasOnlyLoopback()) throw new Error("A stranger's plugin is tried only by `npm run compat`, with no network");
    const result = Object.assign(task.meta, {
      job,
      needs,
      isPartial,
      installs: false,
      ...(run.length < 2 && !known && { fails }),
    });
    async function refused(words, check) {
      const doctor = async () => (await homes.get(result).warm(["plugins", "doctor"])).stdout;
      await expect.poll(doctor, { interval: 1000 }).toMatch(words);
      result.fails = fails;
      await check();
    }
    await run((options) => start(plugin, result, options), refused).catch((error) => {
      if (process.env.COMPAT_VERBOSE) console.log(error);
      if (known?.test(error.message)) result.fails = fails;
      throw error;
    });
  });
}

/** For `commands`. */
export const configure = (id, config) => ["config", "set", `plugins.entries.${id}.config`, JSON.stringify(config)];
export const storeKey = (id, name, input) => ({ args: ["secrets", "set", name, "--for", `plugin:${id}`], input });

/** All that the model was sent with `message`. */
export async function promptFor({ client, model }, message, session = undefined) {
  await client.say(message, session);
  return JSON.stringify(model.requests.at(-1).body);
}

/** The folder that is `~/.openclaw` to the plugin, as `claw plugins info` names it. */
export const stateOf = async (home, id) =>
  JSON.parse((await home.warm(["plugins", "info", id, "--json"])).stdout).state;
