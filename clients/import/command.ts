// `claw import openclaw`: rehearse, show the one review, ask, import, report.
import { constants } from "node:os";
import { findRunningGateway } from "../../core/state/home-lock.ts";
import { homePaths } from "../../core/state/paths.ts";
import { ClawError } from "../../sdk/protocol/error.ts";
import { type JsonOption, oneLine, print, printJson, say } from "../cli/output.ts";
import { askLine, hasTerminal, requireConsent } from "../cli/prompt.ts";
import { type Choices, Importer, type Outcome } from "./importer.ts";
import type { Item } from "./report.ts";
import { resultLines, reviewLines } from "./screen.ts";

export interface ImportOptions extends JsonOption {
  dryRun?: boolean;
  yes?: boolean;
  /** False for --no-owner. */
  owner?: string[] | false;
  skip?: string[];
}

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

/** Undefined for an empty answer. */
async function askWhich(question: string, names: string[]): Promise<string[] | undefined> {
  say(["", ...names.map((name, index) => `  ${index + 1}. ${oneLine(name)}`)].join("\n"));
  for (;;) {
    const answer = (await askLine(question))?.trim().toLowerCase();
    if (answer === undefined) throw new ClawError("CANCELLED", "Nothing was changed");
    if (answer === "" || answer === "none") return answer ? [] : undefined;
    const chosen = answer.split(/[\s,]+/).map((word) => names[Number(word) - 1]);
    if (chosen.every((name) => name !== undefined)) return chosen;
    say(`Give numbers from 1 to ${names.length}, with spaces between them`);
  }
}

async function askOwner(choices: Choices, { report, packages }: Outcome): Promise<Choices> {
  const senders = [...report.owners, ...report.guests];
  const isOpen =
    !choices.owners &&
    senders.length > 0 &&
    (report.owners.length === 0 || report.imported.some(({ kind }) => kind === "sender"));
  const usual = report.owners.join(", ") || "none";
  const owners = isOpen
    ? await askWhich(`Which of these senders are you? Numbers, or "none" [${oneLine(usual)}] `, senders)
    : choices.owners;
  const names = packages.map(({ kind, id }) => `${kind}:${id}`);
  const left = names.length > 0 ? await askWhich("Leave any of these out? Numbers [none] ", names) : [];
  return { owners, skip: [...choices.skip, ...(left ?? [])] };
}

function checkSkipped({ skip }: Choices, { report, packages }: Outcome): void {
  const leftOut = report.leftBehind.map(({ kind, name }) => `${kind}:${name.toLowerCase()}`);
  const unknown = skip.find((name) => !leftOut.includes(name));
  if (!unknown) return;
  const names = packages.map(({ kind, id }) => `${kind}:${id}`).join(", ");
  throw new ClawError(
    "INVALID_REQUEST",
    `There is no "${unknown}" to leave out`,
    names ? `Choose from: ${names}` : "Leave --skip out",
  );
}

/** What the review promised and did not come is a failure. What it said would stay behind is not. */
function checkComplete({ skip }: Choices, review: Outcome, { report }: Outcome): void {
  const keyOf = ({ kind, name }: Item): string => `${kind}:${name}`;
  const expected = new Set([...review.report.leftBehind.map(keyOf), ...skip]);
  const failed = report.leftBehind.filter((item) => !expected.has(keyOf(item)));
  if (failed.length === 0) return;
  const message = `Not all that the review showed was imported: ${oneLine(failed.map(keyOf).join(", "), 300)}`;
  throw new ClawError("IMPORT_INCOMPLETE", message, "Mend the cause, and import again");
}

function summaryOf(source: string, isDryRun: boolean, { report, packages }: Outcome): object {
  return {
    source,
    dryRun: isDryRun,
    ...report,
    packages: packages.map(({ kind, id, path, lines }) => ({ kind, id, path, review: lines })),
  };
}

function nextSteps(): string[] {
  const running = findRunningGateway(homePaths(process.env));
  return [
    "",
    "Stop OpenClaw if it still runs, or both will answer your chats and run your jobs.",
    running
      ? "claw's gateway has taken this in. Restart it if its port or token has changed."
      : "Then start claw with: claw gateway run",
  ];
}

async function run(importer: Importer, { dryRun = false, yes, json, owner, skip = [] }: ImportOptions): Promise<void> {
  const write = (lines: string[]): void => (json ? say : print)(lines.join("\n"));
  const { root } = importer.source;
  let choices: Choices = { owners: owner === false ? [] : owner, skip: skip.map((name) => name.trim().toLowerCase()) };
  const review = await importer.rehearse(choices);
  checkSkipped(choices, review);
  if (!(json && dryRun)) write(reviewLines(root, review));
  const hasNews = review.report.imported.length > 0;
  if (dryRun)
    return json ? printJson(summaryOf(root, true, review)) : print("\nThis was a dry run, and nothing was changed");

  if (!yes && hasTerminal() && process.stdout.isTTY) choices = await askOwner(choices, review);
  if (hasNews) await requireConsent("Import it, with these grants?", yes);
  const outcome = await importer.perform(choices, review);
  if (outcome.report.imported.length > 0) write([...resultLines(outcome, review), ...nextSteps()]);
  if (json) printJson(summaryOf(root, false, outcome));
  checkComplete(choices, review, outcome);
}

export async function importOpenClaw(folder: string | undefined, options: ImportOptions): Promise<void> {
  const importer = new Importer(folder, process.env);
  // The scratch folder holds keys.
  const leave = (signal: NodeJS.Signals): void => {
    importer.close();
    say("Stopped. Import again to go on from here");
    process.exit(128 + constants.signals[signal]);
  };
  for (const signal of SIGNALS) process.on(signal, leave);
  try {
    await run(importer, options);
  } finally {
    for (const signal of SIGNALS) process.off(signal, leave);
    importer.close();
  }
}
