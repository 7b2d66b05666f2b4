import { defineExtension, passOnWake, WAKE_NOTE, wake } from "claw/sdk";
import { Beats } from "./beats.ts";

export default defineExtension((claw) => {
  const beats = new Beats(claw);
  async function tell(text: string, mode: string, agentId?: string): Promise<{ ok: true }> {
    await wake(claw, { text, mode, agentId, note: WAKE_NOTE, job: "wake" });
    return { ok: true };
  }
  async function setEnabled(enabled: boolean): Promise<{ ok: true; enabled: boolean }> {
    await beats.setEnabled(enabled);
    return { ok: true, enabled };
  }
  return {
    services: { configured: () => beats.plan(), usual: () => beats.plan() },
    onAlarm: (agentId) => beats.ring(agentId),
    onRunEnd: (run, note) => (note === WAKE_NOTE ? passOnWake(claw, run) : beats.onRunEnd(run, JSON.parse(note))),
    methods: {
      wake: ({ text, mode = "now", agentId }) => tell(text, mode, agentId),
      "last-heartbeat": () => beats.last(),
      "set-heartbeats": ({ enabled }) => setEnabled(enabled),
    },
    cli: {
      async "system event"({ options: { text = "", mode = "next-heartbeat", agent } }) {
        const json = await tell(String(text), String(mode), agent ? String(agent) : undefined);
        return {
          json,
          text: mode === "now" ? "The agent has been woken." : "It waits for the next heartbeat or message.",
        };
      },
      async "system heartbeat last"() {
        const last = await beats.last();
        if (!last) return { json: {}, text: "There has been no heartbeat yet." };
        const { ts, status, reason, preview } = last;
        return { json: last, text: [new Date(ts).toISOString(), status, reason ?? preview].filter(Boolean).join("  ") };
      },
      "system heartbeat enable": async () => ({ json: await setEnabled(true), text: "Heartbeats are on." }),
      "system heartbeat disable": async () => ({ json: await setEnabled(false), text: "Heartbeats are off." }),
    },
  };
});
