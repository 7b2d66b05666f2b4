// Runs a skill's install specs in its container, which has no workspace and no secret meanwhile.

import { basename } from "node:path";
import type { InstallSpec, Skill } from "../../../../core/context/skills/skill.ts";
import type { Home } from "../../../../core/host/home.ts";
import { ContainerProxy } from "../../../../core/host/proxy/container-proxy.ts";
import { skillContainerRequest } from "../../../../core/host/skills/container.ts";
import { skillHolder } from "../../../../core/host/skills/holder.ts";
import { parseNetPattern, patternOfUrl } from "../../../../core/policy/net-pattern.ts";
import { type Agent, agentNamed } from "../../../../core/state/agents.ts";
import { printable } from "../../../../core/state/log.ts";
import { openGate } from "../../../../registry/install/standalone-gate.ts";
import { ClawError } from "../../../../sdk/protocol/error.ts";
import { openHome } from "../../extensions.ts";
import { oneLine, print, say, warn } from "../../output.ts";
import { printPermissions } from "../../permission-words.ts";
import { requireConsent } from "../../prompt.ts";
import { type AgentOption, chooseSkill, openContainers } from "../../sandbox-agent.ts";

interface Options extends AgentOption {
  id?: string;
  net?: string[];
  yes?: boolean;
}

const TIME_LIMIT_MS = 15 * 60_000;
const GO_HOSTS = ["proxy.golang.org", "sum.golang.org", "storage.googleapis.com"];

/** In the order of choice. All that a skill wrote reaches these as arguments, never as part of the script. */
const SCRIPTS: Partial<Record<InstallSpec["kind"], string>> = {
  uv: `if command -v uv >/dev/null && uv tool install -- "$1"; then exit; fi; python3 -m pip install --user -- "$1"`,
  node: `npm install --global --no-fund -- "$1"`,
  go: `case $1 in *@*) go install "$1";; *) go install "$1@latest";; esac`,
  download: `url=$1 name=$2 sum=$3 form=$4 strip=$5; shift 5
    mkdir -p ~/.openclaw/tools/"$KEY" ~/.local/bin; cd ~/.openclaw/tools/"$KEY"
    trap 'rm -rf .download .unzipped' EXIT
    # Before 8.4, curl holds its limit only against a size that the server announces. ulimit counts 512 bytes.
    (ulimit -c 0; ulimit -f 524288; curl -fsSL --max-filesize 268435456 -o .download -- "$url")
    [ -z "$sum" ] || echo "$sum  .download" | sha256sum -c --quiet
    case $form in
      tar) tar -xf .download --no-same-owner --strip-components="$strip";;
      zip) python3 -m zipfile -e .download .unzipped
        find .unzipped -mindepth $((strip + 1)) -maxdepth $((strip + 1)) -exec cp -r {} . \\; ; rm -r .unzipped;;
      *) mv .download "./$name";;
    esac
    for bin; do
      found=$(find "$PWD" -type f -name "$bin" | head -n 1)
      [ -n "$found" ] || [ "$form" ] || found=$PWD/$name
      [ -z "$found" ] || { chmod +x "$found"; ln -sf "$found" ~/.local/bin/"$bin"; }
    done`,
};

function argumentsOf({
  kind,
  target,
  sha256 = "",
  archive,
  extract,
  stripComponents = 0,
  bins,
}: InstallSpec): string[] {
  if (kind !== "download") return [target];
  const name = basename(new URL(target).pathname) || "download";
  const form = /(zip)$|tar|tgz$|tbz2?$|txz$/i.exec(archive ?? /\.(zip|t[gbx]z2?|tar(\.\w+)?)$/i.exec(name)?.[0] ?? "");
  const unpack = form && extract !== false ? (form[1] ? "zip" : "tar") : "";
  return [target, name, sha256, unpack, `${stripComponents}`, ...bins.filter((bin) => /^\w[\w.+@-]*$/.test(bin))];
}

/** Specs that give the same programs are ways to one end, so the first that can work is taken. */
export function chooseSpecs(
  { installSpecs, principal }: Pick<Skill, "installSpecs" | "principal">,
  id?: string,
): InstallSpec[] {
  const named = installSpecs.filter((spec) => id === undefined || spec.id === id);
  const usable = Object.keys(SCRIPTS).flatMap((kind) =>
    named.filter((spec) => spec.kind === kind && (spec.os.length === 0 || spec.os.includes("linux"))),
  );
  const given = new Set<string>();
  const chosen = usable.filter(({ bins }) => {
    const isNew = bins.length === 0 || bins.some((bin) => !given.has(bin));
    for (const bin of bins) given.add(bin);
    return isNew;
  });
  if (chosen.length > 0 || (installSpecs.length === 0 && id === undefined)) return chosen;
  if (named.length === 0) throw new ClawError("USAGE", `${principal} has no install spec "${id}"`, "Leave out --id");
  throw new ClawError(
    "SETUP_UNSUPPORTED",
    `No install spec of ${principal} works in a Linux container without root: ${named.map(({ kind, target }) => `${kind} ${target}`).join(", ")}`,
    "Install the program with your system's package manager, or add it to the sandbox's image",
  );
}

function hostsOf({ kind, target }: InstallSpec): string[] {
  return kind === "download" ? [patternOfUrl(target)] : kind === "go" ? GO_HOSTS : [];
}

async function runSpecs(home: Home, agent: Agent, skill: Skill, specs: InstallSpec[], hosts: string[]): Promise<void> {
  const { packages } = skillHolder(home, skill).grant;
  const gate = openGate(home);
  const network = new ContainerProxy({ gate, home }).networkFor({
    grant: () => ({
      principal: skill.principal,
      net: hosts.map((pattern) => ({ pattern })),
      secrets: [],
      abilities: [],
      packages,
    }),
    onRefusal: (text) =>
      say(`claw: ${text.replace(/claw grants add \S+ --net/, `claw skills setup ${skill.id} --net`)}`),
  });
  const apart: Agent = { ...agent, sandbox: { ...agent.sandbox, workspaceAccess: "none" } };
  const request = { ...skillContainerRequest(home, skill, { agent: apart, sessionKey: "setup", network }), env: {} };
  const env = { KEY: /^\w[\w.-]*$/.test(skill.key) ? skill.key : skill.id };
  const containers = openContainers(home);
  try {
    for (const spec of specs) {
      const argv = ["/bin/sh", "-ec", SCRIPTS[spec.kind] as string, "setup", ...argumentsOf(spec)];
      const decoder = new TextDecoder();
      const command = await containers.start(request, { argv, cwd: "/tmp", env }, (bytes) =>
        process.stderr.write(printable(decoder.decode(bytes, { stream: true }))),
      );
      const timer = setTimeout(command.kill, TIME_LIMIT_MS);
      const { code, signal, lost } = await command.exit.finally(() => clearTimeout(timer));
      if (code !== 0)
        throw new ClawError("SETUP_FAILED", `Cannot install ${spec.target} (${lost ?? signal ?? `exit code ${code}`})`);
      print(oneLine(`Installed ${spec.target} into the home of ${skill.principal}`));
    }
  } finally {
    await containers.close();
    gate.close();
  }
}

export async function setUp(name: string, options: Options): Promise<void> {
  const home = openHome();
  const agent = agentNamed(home, options.agent);
  const skill = chooseSkill(home, agent, name);
  const specs = chooseSpecs(skill, options.id);
  if (specs.length === 0) return print(`${skill.principal} names nothing to install`);
  const granted = skillHolder(home, skill).grant.net.map(({ pattern }) => pattern);
  const hosts = [...new Set([...specs.flatMap(hostsOf), ...(options.net ?? []).map(parseNetPattern)])];
  const further = hosts.filter((host) => !granted.includes(host));
  printPermissions(
    `For this set-up alone, ${skill.principal} may:`,
    further.map((host) => ({ kind: "net", name: host })),
  );
  if (further.length > 0) await requireConsent("Go on?", options.yes);
  await runSpecs(home, agent, skill, specs, hosts);
  const { reason } = chooseSkill(home, agent, skill.principal);
  if (reason) warn(`${skill.principal} is still not ready: ${reason}`);
}
