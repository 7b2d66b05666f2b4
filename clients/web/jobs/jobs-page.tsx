import { useSignal } from "@preact/signals";
import cronstrue from "cronstrue";
import "cronstrue/locales/zh_CN";
import type { VNode } from "preact";
import type { Job, RunEntry, RunStatus } from "../../../extensions/cron/job.ts";
import { useAction, useQuery } from "../gateway/asking.ts";
import { request } from "../gateway/link.ts";
import { language } from "../language.ts";
import { hrefOf } from "../shell/route.ts";
import { Button } from "../widgets/controls.tsx";
import { ConfirmButton } from "../widgets/dialog.tsx";
import { Problem } from "../widgets/form.tsx";
import { Icon } from "../widgets/icon.tsx";
import { Badge, Empty, Fold, Loaded, Notes, Page, Section, type Tone } from "../widgets/page.tsx";
import { duration, fromNow, fullTime } from "../widgets/time.tsx";
import { JobDialog, taskOf } from "./job-dialog.tsx";
import { words } from "./words.ts";

const REFRESH_MS = 3000;
const MAX_RESULT_CHARS = 400;
const TONES: Record<RunStatus, Tone> = { ok: "good", error: "bad", skipped: "plain" };

/** The scheduler knows forms that cronstrue does not. Those stand by themselves. */
function cronInWords(expr: string): string {
  try {
    const locale = language.value === "zh" ? "zh_CN" : "en";
    return `${cronstrue.toString(expr, { locale, use24HourTimeFormat: true })} · ${expr}`;
  } catch {
    return expr;
  }
}

function scheduleOf({ schedule }: Job): string {
  if (schedule.kind === "at") return words.once(fullTime(Date.parse(schedule.at)));
  if (schedule.kind === "every") return words.every(duration(schedule.everyMs, { isExact: true }));
  return cronInWords(schedule.expr) + (schedule.tz ? ` (${schedule.tz})` : "");
}

export function JobsPage(): VNode {
  const query = useQuery<{ jobs: Job[]; hasMore: boolean }>(
    "cron.list",
    { includeDisabled: true, limit: 200 },
    REFRESH_MS,
  );
  const status = useQuery<{ enabled: boolean; timeZone: string }>("cron.status");
  const editing = useSignal<{ job?: Job } | undefined>(undefined);
  const add = (): void => {
    editing.value = {};
  };
  return (
    <Page intro={words.intro}>
      <Notes lines={status.data?.enabled === false ? [words.schedulerOff] : []} />
      <Loaded query={query} advice={words.unavailable}>
        {({ jobs, hasMore }) => (
          <>
            {jobs.length === 0 ? (
              <Empty icon="clock" title={words.empty} hint={words.emptyHint}>
                <Button onClick={add}>{words.add}</Button>
              </Empty>
            ) : (
              <Section
                title={words.jobs}
                aside={
                  <Button isSmall onClick={add}>
                    {words.add}
                  </Button>
                }
              >
                <ul class="box lines">
                  {jobs.map((job) => (
                    <JobLine key={job.id} job={job} onEdit={() => (editing.value = { job })} onChange={query.reload} />
                  ))}
                </ul>
                <Notes lines={hasMore ? [words.more] : []} />
              </Section>
            )}
            <Section title={words.recent}>
              <Runs />
            </Section>
          </>
        )}
      </Loaded>
      {editing.value && status.data && (
        <JobDialog
          job={editing.value.job}
          usualZone={status.data.timeZone}
          onSaved={query.reload}
          onClose={() => (editing.value = undefined)}
        />
      )}
    </Page>
  );
}

function JobLine({ job, onEdit, onChange }: { job: Job; onEdit(): void; onChange(): Promise<void> }): VNode {
  const action = useAction();
  const { id, name, enabled, state } = job;
  const { nextRunAtMs: next, lastRunStatus: last } = state;
  const change = (method: string, params: object = {}): Promise<unknown> =>
    request(method, { id, ...params }).finally(onChange);
  const summary = (
    <>
      <Icon name="clock" />
      <span class="holder-title">
        <span class="line-text">
          <strong>{name}</strong>
          <small>{scheduleOf(job)}</small>
        </span>
        <span class="row">
          {enabled && next && <small>{`${words.next} ${fullTime(next)} · ${fromNow(next)}`}</small>}
          {!enabled && <Badge>{words.paused}</Badge>}
          {state.runningAtMs && <Badge tone="caution">{words.running}</Badge>}
          {last === "error" && <Badge tone="bad">{words.statuses.error}</Badge>}
        </span>
      </span>
    </>
  );
  return (
    <li>
      <Fold summary={summary}>
        {() => (
          <div class="padded">
            <h3 class="subheading">{words.task}</h3>
            <p class="note" dir="auto">
              {taskOf(job)}
            </p>
            <div class="row">
              <Button isSmall isBusy={action.isBusy} onClick={() => action.run(() => change("cron.run"))}>
                {words.run}
              </Button>
              <Button
                isSmall
                isBusy={action.isBusy}
                onClick={() => action.run(() => change("cron.update", { patch: { enabled: !enabled } }))}
              >
                {enabled ? words.pause : words.resume}
              </Button>
              <Button isSmall label={words.labelled(words.edit, name)} onClick={onEdit}>
                {words.edit}
              </Button>
              <ConfirmButton
                text={words.remove}
                label={words.labelled(words.remove, name)}
                consequence={words.removing}
                onConfirm={() => change("cron.remove")}
              />
            </div>
            <Problem text={action.problem} />
            <h3 class="subheading">{words.history}</h3>
            <Runs jobId={id} />
          </div>
        )}
      </Fold>
    </li>
  );
}

/** Of one job, or of all. */
function Runs({ jobId }: { jobId?: string }): VNode {
  const whose = jobId ? { id: jobId } : { scope: "all" };
  const query = useQuery<{ entries: RunEntry[] }>("cron.runs", { ...whose, limit: 20 }, REFRESH_MS);
  return (
    <Loaded query={query}>
      {({ entries }) =>
        entries.length === 0 ? (
          <p class="muted">{words.noRuns}</p>
        ) : (
          <ol class="box lines">
            {entries.map(({ runId, ts, jobName, status, runAtMs, durationMs, error, summary, sessionKey }) => (
              <li key={`${runId} ${ts}`} class="line wrapping">
                <div class="line-text">
                  <div class="row">
                    {!jobId && <strong>{jobName}</strong>}
                    <Badge tone={TONES[status]}>{words.statuses[status]}</Badge>
                    <small>{`${fullTime(runAtMs)} · ${duration(durationMs)}`}</small>
                  </div>
                  <span dir="auto">{(error ?? summary)?.slice(0, MAX_RESULT_CHARS)}</span>
                </div>
                {sessionKey && <a href={hrefOf({ page: "chat", session: sessionKey })}>{words.openSession}</a>}
              </li>
            ))}
          </ol>
        )
      }
    </Loaded>
  );
}
