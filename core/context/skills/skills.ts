// The skills of a home: found (scan.ts), named (claims.ts) and judged (gate.ts), each again only after a change.

import { statSync } from "node:fs";
import { setImmediate } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { describeError } from "../../../sdk/protocol/error.ts";
import type { Catalogue } from "../../host/catalogue/catalogue.ts";
import { secretSources } from "../../host/catalogue/extension-grant.ts";
import type { Home } from "../../host/home.ts";
import type { Grantee } from "../../policy/grant-store.ts";
import { type Agent, agentIds, resolveAgent } from "../../state/agents.ts";
import { DiskCache } from "../../state/disk-cache.ts";
import { type Install, listInstalls } from "../../state/installs.ts";
import type { Logger } from "../../state/log.ts";
import { type Names, settleNames } from "./claims.ts";
import { Footprint } from "./footprint.ts";
import { gateSkills } from "./gate.ts";
import type { ParsedFiles } from "./parsed-files.ts";
import { type Place, placesOf } from "./places.ts";
import { imageListOf, programFinder } from "./programs.ts";
import { type Found, realPath, scanPlace } from "./scan.ts";
import { NO_SKILLS, type Skill, type SkillSet } from "./skill.ts";

/** Where to look. `places` has a list for each agent. */
interface Search {
  agents: Agent[];
  places: Place[][];
  installs: Install[];
}

interface View {
  sets: Map<string, SkillSet>;
  byPrincipal: Map<string, Skill>;
}

const SAVE_AFTER_MS = 1000;
const IMAGE_LIST_LASTS_MS = 24 * 3_600_000;

export class Skills {
  readonly #home: Home;
  readonly #log: Logger | undefined;
  readonly #files: ParsedFiles;
  readonly #imagesAsked = new Set<string>();
  #catalogue: Catalogue | undefined;
  #search: Search = { agents: [], places: [], installs: [] };
  /** By agent, then by place. */
  #found: Found[][][] = [];
  #scanned = new Footprint();
  #judged = new Footprint();
  #view: View = { sets: new Map(), byPrincipal: new Map() };

  constructor(home: Home, log?: Logger) {
    this.#home = home;
    this.#log = log;
    this.#files = new DiskCache(home.paths.cache, "skills");
  }

  /** The same object until one of its sources changes. */
  forAgent({ id }: Pick<Agent, "id">): SkillSet {
    return this.#current().sets.get(id) ?? NO_SKILLS;
  }

  /** Over all agents, ready or not. */
  find(principal: string): Skill | undefined {
    return this.#current().byPrincipal.get(principal);
  }

  /** Every skill of every agent, once, ready or not. */
  list(): Skill[] {
    return [...this.#current().byPrincipal.values()];
  }

  /** `forAgent` for the start of a turn, which must not miss an edit whose event still waits in the queue. */
  async forTurn(agent: Agent): Promise<SkillSet> {
    if (this.#scanned.isWatching) await setImmediate().then(() => setImmediate());
    return this.forAgent(agent);
  }

  /** Under Docker, finds out which programs the image has. Unless `isForced`, a process asks at most once. */
  async learnImage(agent: Agent, isForced = false): Promise<void> {
    const { paths, env } = this.#home;
    const list = imageListOf(agent.sandbox, paths, env);
    if (!list || (this.#imagesAsked.has(list) && !isForced)) return;
    this.#imagesAsked.add(list);
    const age = Date.now() - (statSync(list, { throwIfNoEntry: false })?.mtimeMs ?? 0);
    if (isForced || age > IMAGE_LIST_LASTS_MS)
      await (await import("./image-probe.ts")).probeImage(this.#home, agent, list);
  }

  /** A gateway calls this as it stops, since it otherwise saves only a while after each scan. */
  saveCache(): void {
    this.#files.save();
  }

  #current(): View {
    const catalogue = this.#home.catalogue();
    const isNewCatalogue = catalogue !== this.#catalogue;
    const search = isNewCatalogue ? this.#searchIn(catalogue) : this.#search;
    const mustScan = !isDeepStrictEqual(search, this.#search) || this.#scanned.mayHaveChanged();
    const found = mustScan ? this.#scan(search) : this.#found;
    const hasNewFiles = !isDeepStrictEqual(found, this.#found);
    [this.#search, this.#found] = [search, found];
    if (hasNewFiles || isNewCatalogue || this.#judged.mayHaveChanged()) {
      // Left unset if judging throws, so that the next call tries again.
      this.#catalogue = undefined;
      const view = this.#judge(search.agents, found, catalogue);
      if (hasNewFiles || isNewCatalogue || !isDeepStrictEqual(view, this.#view)) this.#view = view;
    }
    this.#catalogue = catalogue;
    return this.#view;
  }

  #searchIn(catalogue: Catalogue): Search {
    const { paths, db } = this.#home;
    const { config } = catalogue.loaded;
    const agents = agentIds(config).map((id) => resolveAgent(config, paths, id));
    const places = agents.map((agent) => placesOf(agent, paths, catalogue));
    return { agents, places, installs: listInstalls(db, "skill") };
  }

  #scan({ places, installs }: Search): Found[][][] {
    this.#scanned.close();
    this.#scanned = new Footprint();
    const tools = { paths: this.#home.paths, installs, files: this.#files, footprint: this.#scanned };
    const scanned = new Map<string, Found[]>();
    const scan = (place: Place): Found[] => {
      const key = JSON.stringify(place);
      if (!scanned.has(key)) scanned.set(key, scanPlace(place, tools));
      return scanned.get(key) ?? [];
    };
    const found = places.map((ofAgent) => ofAgent.map(scan));
    this.#files.endRound();
    // Only a gateway has a log, and there a turn is waiting.
    if (this.#log) setTimeout(() => this.#home.db.isOpen && this.#files.save(), SAVE_AFTER_MS).unref();
    else this.#files.save();
    return found;
  }

  #judge(agents: Agent[], found: Found[][][], { loaded: { config, env }, enabled }: Catalogue): View {
    const { db, paths, grants, secrets } = this.#home;
    const stored = secrets.list();
    const workspaces = agents.map(({ workspace }) => realPath(workspace) ?? workspace);
    const foreign = [...workspaces, ...enabled.values().map(({ root }) => root)];
    const sameAs = oneForEachFolder(found.flat(2));
    const names = settleNames([...new Set(sameAs.values())], {
      db,
      entries: config.skills.entries,
      withSecrets: new Set(stored.map(({ principal }) => principal)),
      isForeign: ({ root }) => foreign.some((folder) => `${root}/`.startsWith(`${folder}/`)),
    });
    const hasSecret = (skill: Grantee, name: string): boolean =>
      stored.some((secret) => secret.principal === skill.principal && secret.name === name) ||
      secretSources(skill.principal, grants.held(skill), secrets, env).shared(name) !== undefined;

    this.#judged = new Footprint();
    const sets = new Map<string, SkillSet>();
    for (const [index, agent] of agents.entries()) {
      const taken = new Set<Found>();
      const named = (each: Found): [Found, Names][] => {
        const skill = sameAs.get(each) ?? each;
        if (taken.has(skill) || (skill.install && skill !== each)) return [];
        taken.add(skill);
        return [[skill === each ? skill : { ...skill, origin: each.origin }, names.get(skill) as Names]];
      };
      const hasProgram = programFinder(agent.sandbox, paths, this.#home.env, this.#judged);
      const places = (found[index] ?? []).map((place) => place.flatMap(named));
      const set = gateSkills(places, agent, { config, hasProgram, hasSecret });
      sets.set(agent.id, set);
      // Only a gateway, which has a log, stays long enough for the answer.
      if (this.#log && set.all.some(({ requires }) => requires.bins.length + requires.anyBins.length > 0)) {
        this.learnImage(agent).catch((error) => this.#log?.debug(describeError(error)));
      }
    }
    const byReadiness = (["shadowed", "all", "ready"] as const).flatMap((part) =>
      [...sets.values()].flatMap((set) => set[part]),
    );
    return { sets, byPrincipal: new Map(byReadiness.map((skill) => [skill.principal, skill])) };
  }
}

/** A folder that several places lead to is one skill: the installed one, or else the first. */
function oneForEachFolder(all: Found[]): Map<Found, Found> {
  const byRoot = new Map<string, Found>();
  for (const found of all) if (found.install || !byRoot.has(found.root)) byRoot.set(found.root, found);
  return new Map(all.map((found) => [found, found.install ? found : (byRoot.get(found.root) ?? found)]));
}
