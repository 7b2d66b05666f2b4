import { defineExtension, passOnWake, WAKE_NOTE } from "claw/sdk";
import { cronVerbs } from "./cli.ts";
import { Jobs, OWNER } from "./jobs.ts";
import { Scheduler } from "./scheduler.ts";
import { cronTool } from "./tool.ts";

const PAGE = 200;

export default defineExtension((claw) => {
  const scheduler = new Scheduler(claw);
  const jobs = new Jobs(claw, scheduler, OWNER);
  return {
    tools: { cron: (args, call) => cronTool(args, call, claw, scheduler) },
    cli: cronVerbs(jobs, scheduler),
    methods: {
      "cron.status": () => jobs.status(),
      "cron.list": (params) => jobs.list({ limit: PAGE, ...params }),
      "cron.get": ({ id, jobId }) => jobs.find(jobId ?? id),
      "cron.add": (params) => jobs.add(params),
      "cron.update": ({ id, jobId, patch }) => jobs.update(jobId ?? id, patch),
      "cron.remove": ({ id, jobId }) => jobs.remove(jobId ?? id),
      "cron.run": ({ id, jobId, mode }) => jobs.run(jobId ?? id, mode),
      "cron.runs": ({ id, jobId, scope, status = "all", statuses, ...paging }) =>
        jobs.runs({
          ...paging,
          id: scope === "all" ? undefined : (jobId ?? id),
          statuses: statuses ?? (status === "all" ? undefined : [status]),
        }),
    },
    services: { zone: () => scheduler.followZone() },
    onAlarm: (name, payload) => scheduler.ring(name, payload),
    onRunEnd: (run, note) => (note === WAKE_NOTE ? passOnWake(claw, run) : scheduler.onRunEnd(run, note)),
  };
});
