// The review and the report, in words. Names come from OpenClaw's files, so none may begin a line of its own.
import { oneLine } from "../cli/output.ts";
import type { Outcome } from "./importer.ts";
import type { Item, Kind, Remark, Report } from "./report.ts";

const HEADINGS: Record<Exclude<Kind, "state">, string> = {
  config: "Settings",
  variable: "Variables",
  credential: "Keys",
  file: "Files",
  session: "Conversations",
  sender: "Pairings",
  rule: "Allowed programs",
  job: "Jobs",
  skill: "Skills",
  hook: "Hooks",
  plugin: "Plugins",
};
const COUNTED_ONLY: Kind[] = ["config", "file"];
const MAX_NAMES = 5;

const section = (heading: string, lines: string[]): string[] => (lines.length > 0 ? ["", heading, ...lines] : []);
const remarkLine = ({ kind, name, reason }: Remark): string =>
  `  - ${oneLine(`${kind === "state" ? "" : kind} ${name}: ${reason}`)}`;

function counts(items: Item[]): string[] {
  return Object.entries(HEADINGS).flatMap(([kind, heading]) => {
    const names = items.flatMap((item) => (item.kind === kind ? item.name : []));
    // What a rule allows is never cut short.
    const most = kind === "rule" ? names.length : MAX_NAMES;
    const shown = names.slice(0, most).join(", ") + (names.length > most ? ", …" : "");
    const detail = COUNTED_ONLY.some((each) => each === kind) ? "" : ` (${oneLine(shown)})`;
    return names.length > 0 ? `  ${heading}: ${names.length}${detail}` : [];
  });
}

function senderLines({ owners, guests }: Report): string[] {
  const [guest] = guests;
  return [
    ...owners.map((name) => `  ${oneLine(name)} is the owner, and can act as you`),
    ...guests.map((name) => `  ${oneLine(name)} is a guest, with no access to your files, memory or commands`),
    ...(guest && owners.length === 0
      ? [`  Nobody is the owner yet. Name each id that is yours, as in: claw import openclaw --owner ${oneLine(guest)}`]
      : []),
  ];
}

export function reviewLines(source: string, { report, packages }: Outcome): string[] {
  const { imported, unchanged, notes, offers, leftBehind } = report;
  return [
    `OpenClaw in ${source}, which is only read`,
    ...(imported.length > 0 ? section("To import:", counts(imported)) : ["", "There is nothing new to import"]),
    ...(unchanged > 0 ? [`  Already in claw: ${unchanged} items`] : []),
    ...packages.flatMap(({ kind, lines: [first, ...rest] }) =>
      section(
        `The ${kind} ${first}`,
        rest.map((line) => `  ${line}`),
      ),
    ),
    ...section("Senders:", senderLines(report)),
    ...section("Notes:", notes.map(remarkLine)),
    ...section(
      "Sandbox and exec settings that are not applied. To have one, run its command:",
      offers.flatMap(({ reason, command }) => [`  ${oneLine(command)}`, `      ${reason}`]),
    ),
    ...section("Left behind:", leftBehind.map(remarkLine)),
  ];
}

/** Only what the review did not already say. */
export function resultLines({ report }: Outcome, { report: review }: Outcome): string[] {
  const known = new Set([...review.notes, ...review.leftBehind].map(remarkLine));
  const fresh = (remarks: Remark[]): string[] => remarks.map(remarkLine).filter((line) => !known.has(line));
  const isSame = String([report.owners, "|", report.guests]) === String([review.owners, "|", review.guests]);
  return [
    ...section("Imported:", counts(report.imported)),
    ...section("Senders:", isSame ? [] : senderLines(report)),
    ...section("Further notes:", fresh(report.notes)),
    ...section("Also left behind:", fresh(report.leftBehind)),
  ];
}
