import { useSignal } from "@preact/signals";
import type { VNode } from "preact";
import type { AuditRow } from "../../../core/policy/audit-log.ts";
import type { AuditPage as Answer, AuditQuery } from "../../admin/audit.ts";
import { useAction, useQuery } from "../gateway/asking.ts";
import { request } from "../gateway/link.ts";
import { locale } from "../language.ts";
import { hrefOf } from "../shell/route.ts";
import { Button, Choices, SearchBox } from "../widgets/controls.tsx";
import { Problem } from "../widgets/form.tsx";
import { Badge, Empty, Loaded, Page, type PageProps, Section } from "../widgets/page.tsx";
import { clockTime } from "../widgets/time.tsx";
import { actionName, words } from "./words.ts";

const REFRESH_MS = 5000;

export function AuditPage({ item }: PageProps): VNode {
  const text = useSignal("");
  const decision = useSignal<keyof typeof words.decisions>("all");
  const filter: AuditQuery = {
    principal: item,
    query: text.value,
    decision: decision.value === "all" ? undefined : decision.value,
  };
  return (
    <Page intro={words.intro}>
      <div class="toolbar">
        <SearchBox label={words.search} value="" onSearch={(typed) => (text.value = typed)} />
        <Choices
          label={words.show}
          options={words.decisions}
          value={decision.value}
          onChange={(next) => (decision.value = next)}
        />
      </div>
      {item && <a href={hrefOf({ page: "audit" })}>{words.everyone(item)}</a>}
      <Timeline key={JSON.stringify(filter)} filter={filter} />
    </Page>
  );
}

function Timeline({ filter }: { filter: AuditQuery }): VNode {
  const query = useQuery<Answer>("audit.entries", filter, REFRESH_MS);
  /** Once the reader goes back in time, what they see stays still. */
  const held = useSignal<Answer | undefined>(undefined);
  const action = useAction();
  const loadEarlier = async ({ entries, next }: Answer): Promise<void> => {
    const earlier = await request<Answer>("audit.entries", { ...filter, before: next });
    held.value = { entries: [...entries, ...earlier.entries], next: earlier.next };
  };
  const dayOf = ({ at }: AuditRow): string => new Date(at).toLocaleDateString(locale(), { dateStyle: "full" });
  return (
    <Loaded query={{ ...query, data: held.value ?? query.data }}>
      {(answer) => (
        <>
          {answer.entries.length === 0 && !answer.next && (
            <Empty icon="list" title={words.empty} hint={words.emptyHint} />
          )}
          {[...Map.groupBy(answer.entries, dayOf)].map(([day, rows]) => (
            <Section key={day} title={day}>
              <ol class="timeline">
                {rows.map((row) => (
                  <Entry key={row.seq} row={row} />
                ))}
              </ol>
            </Section>
          ))}
          <Problem text={action.problem} />
          {answer.next && (
            <Button isBusy={action.isBusy} onClick={() => action.run(() => loadEarlier(answer))}>
              {words.earlier}
            </Button>
          )}
        </>
      )}
    </Loaded>
  );
}

function Entry({ row: { at, principal, action, target, decision, reason } }: { row: AuditRow }): VNode {
  return (
    <li class={decision}>
      <time dateTime={new Date(at).toISOString()}>{clockTime(at)}</time>
      <div class="line-text">
        <span class="timeline-head">
          <a href={hrefOf({ page: "audit", item: principal })}>{principal}</a>
          <span class="muted">{actionName(action)}</span>
          {decision === "deny" ? (
            <Badge tone="bad">{words.decisions.deny}</Badge>
          ) : (
            <span class="visually-hidden">{words.decisions.allow}</span>
          )}
        </span>
        <span class="mono">{target}</span>
        {reason && <small>{reason}</small>}
      </div>
    </li>
  );
}
