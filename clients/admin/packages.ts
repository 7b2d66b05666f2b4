// Installing takes two calls. Between them an errand holds the fetched files, so that what was shown is what is installed.
import { randomUUID } from "node:crypto";
import type { Request } from "../../core/gateway/method.ts";
import type { Home } from "../../core/host/home.ts";
import type { PackageKind } from "../../core/state/installs.ts";
import { listInstalled, principalsOf } from "../../registry/install/ledger.ts";
import { ClawError } from "../../sdk/protocol/error.ts";
import type { ErrandResult } from "./errands/protocol.ts";
import { runErrand } from "./errands/run.ts";
import type { ConsentScreen } from "./packages-consent.ts";
import type { Wanted } from "./packages-errands.ts";

const REVIEW_LIFETIME_MS = 15 * 60_000;

export interface InstalledRow {
  kind: PackageKind;
  id: string;
  version: string | undefined;
  source: string;
  principals: string[];
  pinned: boolean;
  revoked: string | null;
}

export interface OpenReview {
  reviewId: string;
  screen: ConsentScreen;
}

/** Each gives its errand the owner's answer, and resolves when that has ended. */
const waiting = new Map<string, (accepts: boolean) => Promise<ErrandResult<"install">>>();

export function listPackages({ db }: Home): InstalledRow[] {
  return listInstalled(db).map((installed) => {
    const { kind, id, source, current, isPinned, revoked } = installed;
    return {
      kind,
      id,
      version: current.version,
      source,
      principals: principalsOf(installed),
      pinned: isPinned,
      revoked,
    };
  });
}

/** A review counts as declined when its time is up, or its client goes. */
export function openReview(wanted: Wanted, { services, signal }: Request): Promise<OpenReview> {
  if ((wanted.spec === undefined) === (wanted.id === undefined)) {
    throw new ClawError("INVALID_REQUEST", "Give either the spec of a package, or the id of an installed one");
  }
  const reviewId = randomUUID();
  const shown = Promise.withResolvers<OpenReview>();
  const answer = Promise.withResolvers<boolean>();
  const decline = (): void => {
    waiting.delete(reviewId);
    answer.resolve(false);
  };
  const ending = runErrand(services, "install", wanted, (screen) => {
    waiting.set(reviewId, (accepts) => {
      answer.resolve(accepts);
      return ending;
    });
    shown.resolve({ reviewId, screen });
    return answer.promise;
  });
  const timer = setTimeout(decline, REVIEW_LIFETIME_MS).unref();
  signal.addEventListener("abort", decline);
  if (signal.aborted) decline();
  void ending.catch(shown.reject).finally(() => {
    clearTimeout(timer);
    signal.removeEventListener("abort", decline);
    waiting.delete(reviewId);
  });
  return shown.promise;
}

export async function answerReview(reviewId: string, accepts: boolean): Promise<ErrandResult<"install">> {
  const answer = waiting.get(reviewId);
  waiting.delete(reviewId);
  const result = await answer?.(accepts);
  if (result?.installed || !accepts) return result ?? { warnings: [] };
  throw new ClawError("INVALID_REQUEST", "That review has ended, and nothing was installed", "Open it again");
}
