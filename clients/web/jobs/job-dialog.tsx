import { useSignal } from "@preact/signals";
import type { TargetedSubmitEvent, VNode } from "preact";
import { useId } from "preact/hooks";
import type { Job } from "../../../extensions/cron/job.ts";
import { useAction } from "../gateway/asking.ts";
import { request } from "../gateway/link.ts";
import { AgentChoice, Button } from "../widgets/controls.tsx";
import { Dialog } from "../widgets/dialog.tsx";
import { Field, Problem } from "../widgets/form.tsx";
import { type Repeat, type Timing, timingOf, writtenSchedule } from "./timing.ts";
import { words } from "./words.ts";

const FIRST_TIMING: Timing = { repeat: "daily", when: "08:00" };
const INPUTS = { daily: "time", weekdays: "time", every: "text", once: "datetime-local", cron: "text" } as const;
const TASK_KEYS = { agentTurn: "message", command: "command", systemEvent: "text" } as const;

export function taskOf({ payload }: Job): string {
  if (payload.kind === "agentTurn") return payload.message;
  return payload.kind === "command" ? payload.command : payload.text;
}

interface JobDialogProps {
  /** Undefined for a new one. */
  job: Job | undefined;
  /** That of a job which names none. */
  usualZone: string;
  onSaved(): Promise<void>;
  onClose(): void;
}

/** Whatever else a job has, such as its model or where it delivers, stays as it is. */
export function JobDialog({ job, usualZone, onSaved, onClose }: JobDialogProps): VNode {
  const before = job ? timingOf(job.schedule) : FIRST_TIMING;
  const repeat = useSignal(before.repeat);
  const agentId = useSignal<string | undefined>(undefined);
  const action = useAction();
  const id = useId();
  const { form: said } = words;
  // A gateway on a server often keeps UTC, while its owner means the clock in front of them.
  const ownZone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  const zone = job?.schedule.kind === "cron" ? (job.schedule.tz ?? usualZone) : ownZone;
  const hints = { every: said.everyHint, once: said.zone(ownZone), cron: `${said.cronHint} ${said.zone(zone)}` };
  const input = INPUTS[repeat.value];
  const keepsWhen = repeat.value === before.repeat || (input === "time" && INPUTS[before.repeat] === "time");

  const submit = (event: TargetedSubmitEvent<HTMLFormElement>): void => {
    event.preventDefault();
    const form = new FormData(event.currentTarget);
    const [name, task, when = ""] = ["name", "task", "when"].map((key) => String(form.get(key)).trim());
    const kind = job?.payload.kind ?? "agentTurn";
    const payload = { kind, [TASK_KEYS[kind]]: task };
    // Sent again, an interval would count from now.
    const isSameTime = job && repeat.value === before.repeat && when === before.when;
    void action.run(async () => {
      const tz = zone === usualZone ? undefined : zone;
      const schedule = isSameTime ? undefined : writtenSchedule({ repeat: repeat.value, when }, tz);
      if (job) await request("cron.update", { id: job.id, patch: { name, payload, schedule } });
      else await request("cron.add", { name, payload, schedule, agentId: agentId.value });
      await onSaved();
      onClose();
    });
  };
  return (
    <Dialog title={job ? words.labelled(words.edit, job.name) : words.add} onClose={onClose}>
      <form class="stack" onSubmit={submit}>
        <Field label={said.name} name="name" defaultValue={job?.name} first />
        <div class="field">
          <label for={`${id}-task`}>{words.task}</label>
          <textarea
            id={`${id}-task`}
            name="task"
            class="control"
            dir="auto"
            rows={4}
            placeholder={said.taskExample}
            defaultValue={job && taskOf(job)}
            required
          />
          {!job && <small>{said.taskHint}</small>}
        </div>
        <div class="field">
          <label for={`${id}-repeat`}>{said.repeat}</label>
          <select
            id={`${id}-repeat`}
            value={repeat.value}
            onChange={(event) => (repeat.value = event.currentTarget.value as Repeat)}
          >
            {Object.entries(said.repeats).map(([value, text]) => (
              <option key={value} value={value}>
                {text}
              </option>
            ))}
          </select>
        </div>
        <Field
          key={input === "time" ? input : repeat.value}
          label={said.whens[repeat.value]}
          name="when"
          type={input}
          hint={input === "time" ? said.zone(zone) : hints[repeat.value as keyof typeof hints]}
          defaultValue={keepsWhen ? before.when : ""}
          required
        />
        {!job && <AgentChoice value={agentId.value} onChange={(chosen) => (agentId.value = chosen)} />}
        <Problem text={action.problem} />
        <footer>
          <Button onClick={onClose}>{said.cancel}</Button>
          <Button look="primary" isBusy={action.isBusy}>
            {said.save}
          </Button>
        </footer>
      </form>
    </Dialog>
  );
}
