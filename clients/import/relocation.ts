// Gives each path into OpenClaw's folder a place in claw's home, so that claw never has reason to go back there.
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join, normalize, relative } from "node:path";
import { realFolder } from "../../core/state/config/files.ts";
import { isInside, resolveUserPath } from "../../core/state/paths.ts";

export interface Move {
  from: string;
  to: string;
}

/** The usual folder, also of a profile, or as it was called on the machine that the state came from. */
const USUAL = String.raw`(?:~|\$HOME|\$\{HOME\}|(?:/[\w.@-]+)+)/\.(?:openclaw(?:-[\w-]+)?|clawdbot|mol[dt]bot)`;
const BY_VARIABLE = String.raw`\$\{OPENCLAW_STATE_DIR\}`;
const WORD = String.raw`[^\s:,;"'\`()<>|]`;

export class Relocation {
  readonly #source: string;
  readonly #home: string;
  readonly #whole: RegExp;
  readonly #within: RegExp;

  /** `spellings` are the other paths by which the source is known. */
  constructor(source: string, spellings: string[], home: string) {
    this.#source = source;
    this.#home = home;
    const own = [source, ...spellings].flatMap((path) =>
      isInside(homedir(), path) ? [path, `~/${relative(homedir(), path)}`] : path,
    );
    const folder = `(?:${[...own.map(RegExp.escape), BY_VARIABLE, USUAL].join("|")})`;
    this.#whole = new RegExp(`^${folder}(/[^:\n]*)?$`);
    this.#within = new RegExp(String.raw`(?<![\w./~}-])${folder}(/${WORD}*)?(?![\w-]|\.\w)`, "g");
  }

  /** Workspaces keep their names. All else goes under imported/, where it cannot pass for claw's own state. */
  #placeOf(rest: string): string {
    return join(this.#home, /^workspace/.test(rest) ? "" : "imported", rest);
  }

  #moveOf(written: string, tail = ""): Move {
    const rest = normalize(`/${tail}`).slice(1);
    const own = join(this.#source, rest);
    // A profile keeps its workspace in the folder of the default one.
    return { from: existsSync(own) ? own : resolveUserPath(written, "/"), to: this.#placeOf(rest) };
  }

  /** For a value that is one path. Undefined unless it leads into the source, by name or through a link. */
  move(path: string): Move | undefined {
    const named = /\/\.\.(\/|$)/.test(path) ? null : this.#whole.exec(path);
    if (named && !isInside(this.#home, path)) return this.#moveOf(path, named[1]);
    const real = /^[~/]/.test(path) && !path.includes("\0") && realFolder(resolveUserPath(path, "/"));
    return real && isInside(this.#source, real)
      ? { from: real, to: this.#placeOf(relative(this.#source, real)) }
      : undefined;
  }

  /** Rewrites the paths in a value, a command or a prompt. */
  rewrite(text: string, moves: Move[] = []): string {
    const whole = this.move(text);
    // With a space in it, it may be a command and its arguments.
    if (whole && (!/\s/.test(text) || existsSync(whole.from))) {
      moves.push(whole);
      return whole.to;
    }
    return text.replace(this.#within, (written: string, tail: string | undefined) => {
      if (isInside(this.#home, written)) return written;
      const move = this.#moveOf(written, tail);
      moves.push(move);
      return move.to;
    });
  }
}
