// A clean clone has no record of how long each file takes, and a long one that starts late leaves the other cores idle.
import { BaseSequencer, type TestSpecification } from "vitest/node";

/** By the first that matches a file's path. Whatever starts gateways or containers comes before what does not. */
const LONGEST_FIRST = [
  /test\/install\/|flow-(attacks|ordinary)|web-pages/,
  /soak|first-plugin|container-extensions|skill-runs|hostile\/(tides|skills|channels)|web-chat|e2e\/(runs|cli-packages)/,
  /programs|dependencies|hostile\/(cont|exec)|e2e\/(cli|exec|sandbox|conversation|protocol|channel|web)|bin\/checkout/,
  /mcp\/|e2e\/(acp|browser|canvas|cron|memory|nodes|recall|subagents)|lanes\/compaction|against-bash/,
  /e2e\/|bin\/|host\/(container|docker|supervisor)|extensions\/(slack|telegram|discord)|registry\/(install|client)/,
  /hostile\/|extensions\/|registry\/|host\/|sdk\/(guest|testing)|config\/edit|transcripts/,
  /./,
];

const rank = ({ moduleId }: TestSpecification) =>
  LONGEST_FIRST.findIndex((pattern) => pattern.test(moduleId.slice(moduleId.lastIndexOf("/test/"))));

export class LongestFirst extends BaseSequencer {
  /** Within a rank, vitest's own order holds: by the last run's times, or else by size. */
  override async sort(files: TestSpecification[]) {
    return (await super.sort(files)).toSorted((a, b) => rank(a) - rank(b));
  }
}
