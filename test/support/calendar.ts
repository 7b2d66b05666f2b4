// A Telegram rig whose gateway's date the test sets.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { startTelegram } from "../stand-ins/telegram.ts";
import { chatRig } from "./chat.ts";
import { preloading } from "./gateway.ts";
import { shared } from "./lifetime.ts";
import { tempFolder } from "./temp.ts";

export const OWNER = "100";

/** One rig for a file. `travel(time)` moves its date, and `restart(time)` kills it and starts it again at that time. */
export function sharedCalendarRig({ now, ...options }) {
  const started = shared(async () => {
    const file = join(tempFolder(), "offset");
    const setDate = (time) => writeFileSync(file, String(new Date(time).getTime() - Date.now()));
    setDate(now);
    const env = { NODE_OPTIONS: preloading("calendar.js"), TEST_CALENDAR: file };
    const rig = await chatRig({
      channel: "telegram",
      start: startTelegram,
      owner: OWNER,
      env,
      mayReject: true,
      ...options,
    });
    // A bot may not write first.
    await rig.ask({ from: OWNER, text: "/whoami" });
    const first = rig.model.respond;
    const gateways = [rig.gateway];
    return Object.assign(rig, {
      first,
      // With no device, whose signature would be dated by the real clock.
      connect: () => rig.current().connect({ device: null, client: { id: "gateway-client", mode: "backend" } }),
      current: () => gateways.at(-1),
      async travel(time) {
        setDate(time);
        process.kill(rig.current().pid, "SIGUSR2");
        const { ts } = (await rig.client.request("health")) ?? {};
        if (Math.abs(ts - new Date(time).getTime()) > 60_000) await rig.travel(time);
      },
      async restart(time) {
        await rig.current().stop("SIGKILL");
        setDate(time);
        gateways.push(await successors[gateways.length - 1]());
        rig.client = await rig.connect();
      },
      /** Waits until nothing is left to run or to send. */
      idle: () =>
        expect
          .poll(async () => {
            const { ts } = await rig.client.request("health");
            const waiting = `SELECT id FROM runs WHERE ended_at IS NULL UNION ALL SELECT name FROM alarms WHERE due_at <= ?
              UNION ALL SELECT run_id FROM outbox WHERE dead_at IS NULL`;
            return rig.home.query(waiting, ts);
          })
          .toEqual([]),
    });
  });
  // These last as long as the rig does, and not only for the test that restarts it.
  const successors = Array.from({ length: 5 }, () => shared(async () => (await started()).home.start()));
  return async (respond = undefined) => {
    const rig = await started();
    rig.model.respond = respond ?? rig.first;
    rig.model.requests.length = 0;
    rig.client = await rig.connect();
    return rig;
  };
}
