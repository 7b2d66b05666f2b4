import { existsSync, readdirSync, realpathSync, rmdirSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { realFolder } from "../../../core/state/config/files.ts";
import { readConfigInUse } from "../../../core/state/config/last-good.ts";
import { type HomePaths, homePaths, INSTALL_ROOT, isInside } from "../../../core/state/paths.ts";
import { removeHomeFolder } from "../../../registry/install/homes.ts";
import { ClawError } from "../../../sdk/protocol/error.ts";
import { workspacesOf } from "../backup/plan.ts";
import { profilesWithCompletion, removeCompletion } from "../completion/profiles.ts";
import { isOwnState } from "../home-contents.ts";
import { type JsonOption, print, printJson, say } from "../output.ts";
import { confirm, hasTerminal } from "../prompt.ts";
import { isInstalled, removeService, serviceOf, stopGateway } from "../service/home-service.ts";

type Switch = "service" | "state" | "workspace" | "all" | "yes" | "dryRun" | "nonInteractive";
type UninstallOptions = JsonOption & Partial<Record<Switch, boolean>>;

/** What claw itself puts in backups/. An archive that the owner keeps there stays. */
const OWN_COPY = /^format-\d+\.sqlite(\.partial)?$/;
/** What a restore moved aside, which may be the only copy of a workspace. */
const REPLACED_HOME = /^replaced-[\dTZ-]+$/;

const pathsIn = (folder: string, isMeant: (name: string) => boolean): string[] =>
  (existsSync(folder) ? readdirSync(folder) : []).filter(isMeant).map((name) => join(folder, name));

/** In a folder that is more than claw's home, a `skills` or a `.env` may be anybody's. */
function requireOwnHome(paths: HomePaths): void {
  const root = realpathSync(paths.root);
  const refuse = (why: string): ClawError =>
    new ClawError(
      "UNINSTALL_REFUSED",
      `Nothing was removed, as ${root} ${why}`,
      "Check CLAW_HOME, or clear it by hand",
    );
  if ([homedir(), INSTALL_ROOT].some((folder) => isInside(root, realFolder(folder))))
    throw refuse("holds more than claw's state");
  const isUsual = paths.root === join(homedir(), ".claw");
  if (!isUsual && !existsSync(paths.database)) throw refuse("has no claw.sqlite, and so may not be claw's");
}

/** The paths to delete, and the workspaces that lie elsewhere and so stay. */
function chooseData(paths: HomePaths, state: boolean, workspace: boolean): { doomed: string[]; outside: string[] } {
  if (!existsSync(paths.root) || !(state || workspace)) return { doomed: [], outside: [] };
  requireOwnHome(paths);
  const { reading } = readConfigInUse(paths, process.env, process.cwd());
  if (reading.errors.length > 0 && !workspace) {
    const message = "Nothing was removed, as the config has errors, and so the workspaces to keep cannot be found";
    throw new ClawError("UNINSTALL_REFUSED", message, "Mend it (`claw config validate`), or add --workspace");
  }
  const configured = reading.errors.length === 0 ? workspacesOf(paths, reading).map(({ path }) => path) : [];
  const root = realpathSync(paths.root);
  // Only the last part may be a link, which is then removed and not followed.
  const isHeld = (path: string): boolean => isInside(root, realFolder(dirname(path)));
  const workspaces = [...new Set([paths.workspace, ...configured])].filter((path) => existsSync(path));
  const copies = realFolder(join(root, "backups")) === join(root, "backups");
  const isCopy = (name: string): boolean => OWN_COPY.test(name) || (workspace && REPLACED_HOME.test(name));
  const holdsWorkspace = (path: string): boolean =>
    workspaces.some((each) => isInside(path, each) || isInside(realFolder(path), realFolder(each)));
  const own = [
    ...pathsIn(paths.root, isOwnState),
    ...(copies ? pathsIn(join(paths.root, "backups"), isCopy) : []),
  ].filter((path) => workspace || !holdsWorkspace(path));
  return {
    doomed: [...(state ? own : []), ...(workspace ? workspaces.filter(isHeld) : [])],
    outside: workspaces.map(realFolder).filter((path) => !isInside(root, path)),
  };
}

async function agree(lines: string[], { yes, nonInteractive }: UninstallOptions, deletesData: boolean): Promise<void> {
  if (yes) return;
  say(["This removes:", ...lines].join("\n  "));
  if (deletesData) say("It cannot be undone. `claw backup create` saves it all first");
  if (!hasTerminal() || nonInteractive) throw new ClawError("CONSENT_NEEDED", "Nothing was removed", "Add --yes");
  await confirm("Remove them?");
}

function removeIfEmpty(folder: string): void {
  if (existsSync(folder) && realFolder(folder) === folder && readdirSync(folder).length === 0) rmdirSync(folder);
}

export async function uninstall(options: UninstallOptions): Promise<void> {
  const { all = false, state = all, workspace = all, dryRun = false, json } = options;
  const paths = homePaths(process.env);
  const service = serviceOf(paths);
  // A service that stayed would make a new home at the next login.
  const dropsService = isInstalled(service) && (options.service || state || !workspace);
  const { doomed, outside } = chooseData(paths, state, workspace);
  const profiles = all ? profilesWithCompletion() : [];
  const lines = [
    ...(dropsService ? [service.file] : []),
    ...doomed,
    ...profiles.map((file) => `claw's line in ${file}`),
  ];

  if (lines.length > 0 && !dryRun) {
    await agree(lines, options, doomed.length > 0);
    if (doomed.length > 0) await stopGateway(paths, service);
    if (dropsService) await removeService(paths, service);
    for (const file of profiles) removeCompletion(file);
    for (const path of doomed) await removeHomeFolder(path);
    if (state) for (const folder of [join(paths.root, "backups"), paths.root]) removeIfEmpty(folder);
  }
  const left = pathsIn(paths.root, (name) => !doomed.includes(join(paths.root, name)));
  const kept = doomed.length > 0 ? [...left, ...outside] : existsSync(paths.root) ? [paths.root] : [];
  if (json) return printJson({ ok: true, dryRun, removed: lines, kept });
  print(
    lines.length > 0 ? [dryRun ? "Would remove:" : "Removed:", ...lines].join("\n  ") : "There is nothing to remove",
  );
  if (kept.length > 0) print([all ? "Kept, as claw did not make them:" : "Kept (see --all):", ...kept].join("\n  "));
  if (all && !dryRun) print("To remove the program too: npm uninstall --global claw");
}
