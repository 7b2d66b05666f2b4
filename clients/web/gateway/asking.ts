// How a page reads from the gateway, and how it has something done.
import { useSignal } from "@preact/signals";
import { useEffect, useRef } from "preact/hooks";
import { describeError } from "../../../sdk/protocol/error.ts";
import { isBreak, link, request } from "./link.ts";

export interface Query<Data> {
  /** The last answer to this very question. It outlives a break. */
  data: Data | undefined;
  problem: string | undefined;
  reload(): Promise<void>;
}

/** Asks now, after each break, and with `everyMs` again and again while the tab is in view. */
export function useQuery<Data>(method: string, params: object = {}, everyMs?: number): Query<Data> {
  const question = JSON.stringify([method, params]);
  const answer = useSignal<{ question: string; data?: Data; problem?: string } | undefined>(undefined);
  const latest = useRef(0);
  const isOnline = link.value.kind === "online";

  const reload = async (): Promise<void> => {
    const thisLoad = ++latest.current;
    try {
      const data = await request<Data>(method, params);
      if (thisLoad === latest.current) answer.value = { question, data };
    } catch (error) {
      if (thisLoad !== latest.current || isBreak(error)) return;
      const data = answer.peek()?.question === question ? answer.peek()?.data : undefined;
      answer.value = { question, data, problem: describeError(error) };
    }
  };

  useEffect(() => {
    if (!isOnline) return;
    let isWanted = true;
    let timer: ReturnType<typeof setTimeout> | undefined;
    const round = async (isFirst: boolean): Promise<void> => {
      if (isFirst || !document.hidden) await reload();
      if (isWanted && everyMs) timer = setTimeout(round, everyMs, false);
    };
    void round(true);
    return () => {
      isWanted = false;
      clearTimeout(timer);
    };
  }, [question, isOnline]);

  const current = answer.value?.question === question ? answer.value : undefined;
  return { data: current?.data, problem: current?.problem, reload };
}

export interface Action {
  isBusy: boolean;
  problem: string | undefined;
  /** Does nothing while earlier work is under way, so that a double click acts once. */
  run(work: () => Promise<unknown>): Promise<void>;
}

export function useAction(): Action {
  const busy = useSignal(false);
  const problem = useSignal<string | undefined>(undefined);
  const run = async (work: () => Promise<unknown>): Promise<void> => {
    if (busy.peek()) return;
    busy.value = true;
    problem.value = undefined;
    try {
      await work();
    } catch (error) {
      problem.value = describeError(error);
    }
    busy.value = false;
  };
  return { isBusy: busy.value, problem: problem.value, run };
}
