// The steps by which a gateway runs a command on `claw node run`. Each is an ordinary `node.invoke.request`, and the
// gateway fetches output by its offset, so a command can be followed on over a new connection.
import * as Type from "typebox";
import { CommandRequest } from "../../../sdk/protocol/exec.ts";

const JobId = Type.String({ minLength: 1, maxLength: 64 });
const Path = Type.String({ maxLength: 4096 });
const maybe = Type.Optional;

/** A gateway gives a command up after this long without an answer. Its node ends it a little later. */
export const CUT_GRACE_MS = 30_000;
export const READ_WAIT_MS = 4000;

/** What the gateway says of the owner's consent: asked about this very command, or covered by a rule of theirs. */
export const Consent = Type.Enum(["asked", "rule", "none"]);
export type Consent = Type.Static<typeof Consent>;

const Program = Type.Object({
  path: Path,
  isSystem: Type.Boolean(),
  target: maybe(Path),
  isShadowable: maybe(Type.Boolean()),
  stamp: maybe(Path),
});

export const STEPS = {
  /** Where a folder leads, and what a shell in it would find for each name. */
  "system.run.inspect": {
    params: Type.Object({ workdir: maybe(Path), names: Type.Array(Type.String(), { maxItems: 10_000 }) }),
    result: Type.Object({ cwd: Path, programs: Type.Array(Type.Union([Program, Type.Null()]), { maxItems: 10_000 }) }),
  },
  /** A second start under one id starts nothing. */
  "system.run.start": {
    params: Type.Object({
      id: JobId,
      command: CommandRequest.properties.command,
      cwd: maybe(Path),
      env: CommandRequest.properties.env,
      pty: maybe(Type.Object({ columns: Type.Integer({ minimum: 1 }), rows: Type.Integer({ minimum: 1 }) })),
      keepsInput: maybe(Type.Boolean()),
      consent: Consent,
    }),
    result: Type.Object({}),
  },
  /** Waits a while for output past `offset`, and forgets what lies before it. `exit` comes with the last of it. */
  "system.run.read": {
    params: Type.Object({ id: JobId, offset: Type.Integer({ minimum: 0 }) }),
    result: Type.Object({
      base64: Type.String({ maxLength: 2_000_000 }),
      exit: maybe(
        Type.Object({
          code: Type.Union([Type.Integer(), Type.Null()]),
          signal: Type.Union([Type.String({ maxLength: 20 }), Type.Null()]),
          lost: maybe(Type.String({ maxLength: 200 })),
        }),
      ),
    }),
  },
  "system.run.write": {
    params: Type.Object({ id: JobId, base64: Type.String(), end: Type.Boolean() }),
    result: Type.Object({}),
  },
  "system.run.kill": { params: Type.Object({ id: JobId }), result: Type.Object({}) },
} as const;

export type Step = keyof typeof STEPS;
export type StepParams<Name extends Step> = Type.Static<(typeof STEPS)[Name]["params"]>;
export type StepResult<Name extends Step> = Type.Static<(typeof STEPS)[Name]["result"]>;
