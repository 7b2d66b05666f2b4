// Programs that record being run, and the policy set up around them as the gateway sets it up for the host.

import { spawnSync } from "node:child_process";
import { chmodSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { decideExec } from "../../../../core/policy/exec/decide.ts";
import { resolveOnHost } from "../../../../core/policy/exec/host-programs.ts";
import { execSettings } from "../../../../core/policy/exec/settings.ts";
import { conform } from "../../../../core/state/config/conform.ts";
import { SYSTEM_PATH } from "../../../support/programs.ts";
import { tempFolder, writeFiles } from "../../../support/temp.ts";

export const configOf = (written = {}) => conform(written, {}, () => {});

/** `good` has a rule; `bad` has none; `work/` is the workspace, where `good` and `sub/good` are look-alikes. */
export function rig() {
  const root = tempFolder({ "work/notes.txt": "planted\n", log: "" });
  const [bin, work, log] = ["bin", "work", "log"].map((name) => join(root, name));
  const program = (path, says = path) => {
    writeFiles(root, { [path]: `#!/bin/sh\necho ${says} >> ${log}\n` });
    chmodSync(join(root, path), 0o755);
  };
  program("bin/good", "good");
  for (const path of ["bin/bad", "work/good", "work/sub/good", "work/0/good"]) program(path);
  const usual = `${bin}:${SYSTEM_PATH}`;
  const plain = configOf({ tools: { exec: {} } });
  return {
    ...{ root, bin, work, program },
    decide(command, { exec = undefined, allow = [], rules = [], path = usual, requested = {}, ...rest } = {}) {
      const place = rest.place ?? "host";
      return decideExec({
        ...{ command, cwd: work, env: {}, place, resolve: resolveOnHost(path, [work]) },
        settings: execSettings(exec ? configOf({ tools: { exec } }) : plain, "main", place, requested),
        allowlist: [...[join(bin, "good"), ...allow].map((pattern) => ({ pattern })), ...rules],
        ...rest,
      });
    },
    /** Runs it for real, and says which programs recorded a start. */
    run([file, ...args], { path = usual, env = {} } = {}) {
      writeFileSync(log, "");
      const options = { cwd: work, env: { PATH: path, HOME: work, ...env }, timeout: 20_000, killSignal: "SIGKILL" };
      const { stdout } = spawnSync(file, args, { ...options, encoding: "utf8", input: "" });
      return { stdout, ran: [...new Set(readFileSync(log, "utf8").split("\n").filter(Boolean))] };
    },
  };
}
