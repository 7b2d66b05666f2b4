// What `claw status` shows of a home. A running gateway has it all at hand, and so spares the command the reading.
import { Sessions } from "../../core/context/sessions/sessions.ts";
import { isHookFolder } from "../../core/host/catalogue/discovery.ts";
import type { Home } from "../../core/host/home.ts";
import type { SandboxStatus } from "../../core/host/supervisor/supervisor.ts";
import { modelChain } from "../../core/lanes/models/chain.ts";
import { type CapState, capStates } from "../../core/lanes/spending/report.ts";
import { resolveAgent } from "../../core/state/agents.ts";
import { formatIssue } from "../../core/state/config/issue.ts";
import { listInstalls, type PackageKind } from "../../core/state/installs.ts";
import { describeError } from "../../sdk/protocol/error.ts";
import { instanceTroubles, type Trouble } from "./instance-troubles.ts";
import { type PluginSummary, summarize } from "./plugin-summary.ts";

export interface Overview {
  plugins: PluginSummary[];
  troubles: Trouble[];
  revoked: { kind: PackageKind; id: string; reason: string }[];
  reachedCaps: CapState[];
}

export interface Status {
  model?: string;
  modelProblem?: string;
  sessions: { count: number };
  configProblems: string[];
  sandboxes: SandboxStatus[];
  runs?: { queued: number; running: number; parked: number };
  uptimeMs?: number;
}

/** What a gateway started from this shell would report. */
export function statusFromFiles(home: Home): Status {
  const catalogue = home.catalogue();
  const { config } = catalogue.loaded;
  const sessions = { count: new Sessions(home.db).count() };
  const status = { sessions, configProblems: home.config.problems.map(formatIssue), sandboxes: [] };
  try {
    return {
      ...status,
      model: modelChain(catalogue, resolveAgent(config, home.paths))[0].ref,
    };
  } catch (error) {
    return { ...status, modelProblem: describeError(error) };
  }
}

export function overviewOf(home: Home, sandboxes: SandboxStatus[]): Overview {
  const { listings, loaded } = home.catalogue();
  return {
    plugins: listings.filter((listing) => !isHookFolder(listing)).map((listing) => summarize(listing, sandboxes)),
    troubles: instanceTroubles(home, sandboxes),
    revoked: listInstalls(home.db).flatMap(({ kind, id, revoked: reason }) =>
      reason === null ? [] : { kind, id, reason },
    ),
    reachedCaps: capStates(home.db, loaded.config).filter(({ stops }) => stops !== "nothing"),
  };
}
