import { useSignal } from "@preact/signals";
import type { VNode } from "preact";
import type { CapState, Totals } from "../../../core/lanes/spending/report.ts";
import { knownTitleOf } from "../chat/sessions.ts";
import { useQuery } from "../gateway/asking.ts";
import { locale } from "../language.ts";
import { hrefOf } from "../shell/route.ts";
import { Choices } from "../widgets/controls.tsx";
import { Empty, Figures, Fold, Loaded, Notes, Page, Section } from "../widgets/page.tsx";
import { Bar, Bars, Columns, type Point } from "./charts.tsx";
import { words } from "./words.ts";

type Named = Totals & { name: string };
type Grouping = keyof typeof words.by;
type Measure = keyof typeof words.measures;

interface Report {
  startDate: string;
  days: number;
  totals: Totals;
  daily: Named[];
  by: Record<Grouping, Named[]>;
  caps: CapState[];
}

const DAYS: Record<keyof typeof words.periods, number> = { week: 7, month: 30, quarter: 90 };
const DAY_MS = 86_400_000;
const MAX_BARS = 6;

function dollars(value: number): string {
  const maximumFractionDigits = value > 0 && value < 0.1 ? 4 : 2;
  return value.toLocaleString(locale(), { style: "currency", currency: "USD", maximumFractionDigits });
}

const compact = (value: number): string =>
  value.toLocaleString(locale(), { notation: "compact", maximumFractionDigits: 1 });

/** Every day of the period, also those with no call. The dates are the gateway's, so no time zone may shift them. */
function dailyPoints({ startDate, days, daily }: Report, measure: Measure): Point[] {
  const byDay = new Map(daily.map((row) => [row.name, row[measure]]));
  return Array.from({ length: days }, (_, at) => {
    const date = new Date(Date.parse(startDate) + at * DAY_MS);
    const label = date.toLocaleDateString(locale(), { month: "short", day: "numeric", timeZone: "UTC" });
    return { label, value: byDay.get(date.toISOString().slice(0, 10)) ?? 0 };
  });
}

export function UsagePage(): VNode {
  const period = useSignal<keyof typeof DAYS>("month");
  const chosen = useSignal<Measure | undefined>(undefined);
  const query = useQuery<Report>("usage.report", { days: DAYS[period.value] });
  // A local model costs nothing, and a chart of that would be flat.
  const measure = chosen.value ?? (query.data?.totals.totalCost === 0 ? "totalTokens" : "totalCost");
  return (
    <Page intro={words.intro}>
      <div class="toolbar">
        <Choices
          label={words.period}
          options={words.periods}
          value={period.value}
          onChange={(next) => (period.value = next)}
        />
        <Choices
          label={words.measure}
          options={words.measures}
          value={measure}
          onChange={(next) => (chosen.value = next)}
        />
      </div>
      <Loaded query={query}>
        {(report) => (
          <>
            {report.totals.calls === 0 ? (
              <Empty icon="chart" title={words.empty} hint={words.emptyHint} />
            ) : (
              <Spending report={report} measure={measure} />
            )}
            <Caps caps={report.caps} />
          </>
        )}
      </Loaded>
    </Page>
  );
}

function Spending({ report, measure }: { report: Report; measure: Measure }): VNode {
  const { totalCost, totalTokens, calls, input, cacheRead, cacheWrite, missingCostEntries } = report.totals;
  const format = measure === "totalCost" ? dollars : compact;
  const days = dailyPoints(report, measure);
  const cachedShare = cacheRead / (input + cacheRead + cacheWrite) || 0;
  // A job's spending is recorded under its id.
  const jobs = useQuery<{ jobs: { id: string; name: string }[] }>("cron.list", { includeDisabled: true, limit: 200 });
  const labelOf = (grouping: Grouping, name: string): string | undefined =>
    grouping === "session" ? knownTitleOf(name) : jobs.data?.jobs.find(({ id }) => name === `cron:${id}`)?.name;
  const pointsBy = (grouping: Grouping): Point[] =>
    report.by[grouping]
      .map((row) => ({ label: labelOf(grouping, row.name) ?? row.name, value: row[measure] }))
      .sort((a, b) => b.value - a.value)
      .slice(0, MAX_BARS);
  const groupings = (Object.keys(words.by) as Grouping[]).filter(
    (each) => report.by[each].length > (each === "agent" ? 1 : 0),
  );
  return (
    <>
      <Figures
        figures={[
          [words.measures.totalCost, missingCostEntries === calls ? "–" : dollars(totalCost)],
          [words.measures.totalTokens, compact(totalTokens)],
          [words.calls, calls.toLocaleString(locale())],
          [words.cached, cachedShare.toLocaleString(locale(), { style: "percent" })],
        ]}
      />
      <Notes lines={missingCostEntries > 0 ? [words.unpriced(missingCostEntries)] : []} />
      <Section title={words.daily}>
        <div class="box padded">
          <Columns points={days} format={format} label={`${words.daily}: ${words.measures[measure]}`} />
          <Fold class="quiet" summary={words.asTable}>
            {() => (
              <table class="days">
                <thead>
                  <tr>
                    <th>{words.day}</th>
                    <th>{words.measures[measure]}</th>
                  </tr>
                </thead>
                <tbody>
                  {days.toReversed().map(({ label, value }) => (
                    <tr key={label}>
                      <td>{label}</td>
                      <td>{format(value)}</td>
                    </tr>
                  ))}
                </tbody>
              </table>
            )}
          </Fold>
        </div>
      </Section>
      <div class="side-by-side">
        {groupings.map((grouping) => (
          <Section key={grouping} title={words.by[grouping]}>
            <Bars points={pointsBy(grouping)} format={format} />
          </Section>
        ))}
      </div>
    </>
  );
}

function Caps({ caps }: { caps: CapState[] }): VNode {
  return (
    <Section title={words.caps} aside={<a href={hrefOf({ page: "settings", item: "budget" })}>{words.changeCaps}</a>}>
      {caps.length > 0 && (
        <ul class="box padded bars">
          {caps.map(({ key, isDaily, isBackgroundOnly, unit, used, limit, stops }) => {
            const text =
              unit === "tokens"
                ? words.tokens(`${compact(used)} / ${compact(limit)}`)
                : `${dollars(used)} / ${dollars(limit)}`;
            const label = [words.capName(isDaily, isBackgroundOnly), stops !== "nothing" && words.stops[stops]];
            return <Bar key={key} label={label.filter(Boolean).join(" · ")} text={text} part={used} whole={limit} />;
          })}
        </ul>
      )}
    </Section>
  );
}
