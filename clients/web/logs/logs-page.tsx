import { useSignal } from "@preact/signals";
import type { VNode } from "preact";
import { useEffect, useLayoutEffect, useRef } from "preact/hooks";
import type { LogLine } from "../../../core/state/log.ts";
import { describeError } from "../../../sdk/protocol/error.ts";
import { isBreak, request } from "../gateway/link.ts";
import { Button, Choices, SearchBox } from "../widgets/controls.tsx";
import { Problem } from "../widgets/form.tsx";
import { Empty, Loading, Page } from "../widgets/page.tsx";
import { clockTime } from "../widgets/time.tsx";
import { words } from "./words.ts";

const POLL_MS = 1000;
const MAX_LINES = 1000;
const NEAR_END_PIXELS = 24;
const LEVELS: Record<keyof typeof words.levels, string[] | undefined> = {
  all: undefined,
  warn: ["warn", "error"],
  error: ["error"],
};

type Line = Partial<LogLine> & { number: number };

let linesRead = 0;

function lineOf(text: string): Line {
  const number = ++linesRead;
  try {
    return { ...JSON.parse(text), number };
  } catch {
    // A kill can leave half a line.
    return { message: text, number };
  }
}

/** Undefined until the first answer. After a pause or a break it goes on from where it was. */
function useLog(isPaused: boolean): { lines: Line[] | undefined; problem: string | undefined } {
  const lines = useSignal<Line[] | undefined>(undefined);
  const problem = useSignal<string | undefined>(undefined);
  const cursor = useRef<number | undefined>(undefined);
  useEffect(() => {
    if (isPaused) return;
    let isWanted = true;
    const poll = async (): Promise<void> => {
      try {
        const read = await request<{ cursor: number; lines: string[] }>("logs.tail", { cursor: cursor.current });
        if (!isWanted) return;
        cursor.current = read.cursor;
        problem.value = undefined;
        if (read.lines.length > 0 || !lines.value)
          lines.value = [...(lines.value ?? []), ...read.lines.map(lineOf)].slice(-MAX_LINES);
      } catch (error) {
        if (!isBreak(error)) problem.value = describeError(error);
      }
      setTimeout(() => isWanted && poll(), POLL_MS);
    };
    void poll();
    return () => (isWanted = false);
  }, [isPaused]);
  return { lines: lines.value, problem: problem.value };
}

export function LogsPage(): VNode {
  const text = useSignal("");
  const level = useSignal<keyof typeof LEVELS>("all");
  const isPaused = useSignal(false);
  const { lines, problem } = useLog(isPaused.value);
  const isShown = (line: Line): boolean =>
    (LEVELS[level.value]?.includes(line.level ?? "") ?? true) &&
    String(line.message).toLowerCase().includes(text.value.trim().toLowerCase());
  const shown = lines?.filter(isShown);
  return (
    <Page intro={words.intro}>
      <div class="toolbar">
        <SearchBox label={words.search} value="" onInput={(typed) => (text.value = typed)} />
        <Button onClick={() => (isPaused.value = !isPaused.value)}>
          {isPaused.value ? words.resume : words.pause}
        </Button>
        <Choices
          label={words.show}
          options={words.levels}
          value={level.value}
          onChange={(next) => (level.value = next)}
        />
      </div>
      <Problem text={problem} />
      {!shown && !problem && <Loading />}
      {shown &&
        (shown.length > 0 ? (
          <Lines lines={shown} />
        ) : (
          <Empty icon="terminal" title={words.empty} hint={words.emptyHint} />
        ))}
    </Page>
  );
}

/** Keeps to the newest line until the reader scrolls up. */
function Lines({ lines }: { lines: Line[] }): VNode {
  const box = useRef<HTMLDivElement>(null);
  const isFollowing = useRef(true);
  useLayoutEffect(() => {
    if (isFollowing.current) box.current?.scrollTo({ top: box.current.scrollHeight });
  });
  return (
    <div
      ref={box}
      class="box mono log"
      role="log"
      aria-label={words.log}
      aria-live="off"
      // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it
      tabIndex={0}
      onScroll={({ currentTarget: { scrollHeight, scrollTop, clientHeight } }) => {
        isFollowing.current = scrollHeight - scrollTop - clientHeight < NEAR_END_PIXELS;
      }}
    >
      {lines.map(({ number, time, level, message }) => (
        <div key={number} data-level={level}>
          <time dateTime={time} title={time}>
            {time && clockTime(time)}
          </time>
          <span class="log-level">{level}</span>
          <span>{message}</span>
        </div>
      ))}
    </div>
  );
}
