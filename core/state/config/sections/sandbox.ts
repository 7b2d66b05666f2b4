// The `sandbox` keys, for all agents and for one.

import * as Type from "typebox";
import { choice, count, flag, list, map, object, optional, section, text, withoutDefaults } from "./parts.ts";

const size = (description: string, fallback: string): Type.TUnsafe<string | number> =>
  Type.Unsafe({ type: ["string", "integer"], description: `${description}, such as 512m or 2g`, default: fallback });
const span = (description: string, fallback: number): Type.TNumber =>
  Type.Number({ description: `${description}; 0 for never`, minimum: 0, default: fallback });
const pemFile = (what: string): Type.TOptional<Type.TString> => optional(text(`The PEM file of ${what}`));

export const DefaultSandbox = section("The containers that commands run in", {
  mode: choice(["all", "non-main", "off"], "Which sessions run their commands in a container", "all"),
  backend: optional(choice(["bubblewrap", "docker"], "If absent, bubblewrap where it works, else Docker")),
  scope: choice(["agent", "session", "shared"], "Who shares a container's lasting home", "agent"),
  workspaceAccess: choice(["rw", "ro", "none"], "What commands may do with the workspace", "rw"),
  diskGrowth: size("How much disk space one command may take up", "10g"),
  prune: section("When a container with no command ends. Its home stays", {
    idleHours: span("After this long without a command", 0.5),
    maxAgeDays: span("This long after its start", 7),
  }),
  docker: section("Limits and contents for both backends, and Docker's own settings", {
    memory: size("The memory of one container", "2g"),
    cpus: optional(Type.Number({ description: "How many cores one container may use", minimum: 0.01 })),
    pidsLimit: count("Processes and threads in one container", 512, { minimum: 32 }),
    env: map(Type.String({ writeOnly: true }), "Variables for every command, which can read them", { default: {} }),
    binds: list("Further folders, as /host/path:/path/inside, with :ro for read-only", []),
    setupCommand: optional(text("A shell command that prepares a home, run once for each")),
    image: optional(text("Docker: the image")),
    host: optional(text("Docker: the engine, as unix:///path, tcp://host:port or ssh://user@host")),
    tls: optional(
      object(
        { ca: pemFile("the engine's authority"), cert: pemFile("claw's certificate"), key: pemFile("its key") },
        { description: "Docker: how to reach a tcp:// engine" },
      ),
    ),
    user: optional(text("Docker: the uid:gid that commands run as")),
    network: optional(text("Always none")),
    readOnlyRoot: optional(flag("Always true")),
    capDrop: optional(list("Always ALL")),
    seccompProfile: optional(text("Not used")),
    apparmorProfile: optional(text("Not used")),
  }),
});

export type SandboxSettings = Type.Static<typeof DefaultSandbox>;

export const AgentSandbox = Type.Unsafe<{ [Key in keyof SandboxSettings]?: Partial<SandboxSettings[Key]> }>(
  withoutDefaults(DefaultSandbox),
);
