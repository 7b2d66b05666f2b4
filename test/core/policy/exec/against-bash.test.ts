// Real bash is the judge: whatever is allowed is run, and must start nothing but the one program that has a rule.
import fc from "fast-check";
import { expect, test } from "vitest";
import { rig } from "./rig.ts";

const seed = Number(process.env.EXEC_SEED ?? 7);
const numRuns = Number(process.env.EXEC_RUNS ?? 1200);
const single = (text) => `'${text.replaceAll("'", "'\\''")}'`;
const forms = (text) => fc.constantFrom(...text.replaceAll("§", "$").split(" ¦ "));
const fill = (form, ...parts) =>
  fc.tuple(form, ...parts).map(([text, ...values]) => text.replace(/[①②]/g, (mark) => values[mark === "①" ? 0 : 1]));

const { line } = fc.letrec((tie) => ({
  word: fc.oneof(
    { maxDepth: 3 },
    forms("a ¦ bad ¦ 'a; bad' ¦ \"a; bad\" ¦ $x ¦ \"$x\" ¦ 'a[$(bad)]' ¦ \\; ¦ -v ¦ 2>&1 ¦ {a,b} ¦ $((1+1)) ¦ $((x))"),
    fill(forms('$(①) ¦ "$(①)" ¦ `①` ¦ <(①) ¦ §{y:-$(①)} ¦ "§{y:-"$(①)"}" ¦ §{x#$(①)} ¦ \\$(①)'), tie("line")),
    tie("line").map(single),
  ),
  simple: fill(
    forms("①  ¦ ① ② ¦ ① ② ② ¦ x=② ① ¦ x=②; ① $x ¦ env ① ② ¦ timeout 9 ① ¦ command ① ② ¦ xargs ① ¦ ① <<< ②"),
    forms("good ¦ good ¦ good ¦ echo ¦ echo ¦ test ¦ printf ¦ read ¦ unset ¦ export ¦ bad ¦ ./good ¦ g''ood"),
    tie("word"),
  ),
  line: fc.oneof(
    { maxDepth: 3 },
    tie("simple"),
    fill(
      forms(
        "①; ② ¦ ① && ② ¦ ① || ② ¦ ① | ② ¦ ①\n② ¦ ( ① ) ¦ { ①; } ¦ ① # ② ¦ if ①; then ②; fi ¦ for x in a; do ①; done ¦ " +
          "case a in a) ①;; esac ¦ good <<E\n$(①)\nE\n② ¦ good <<'E'\n①\nE\n② ¦ cd sub && ① ¦ [[ -n $(①) ]]",
      ),
      tie("line"),
      tie("line"),
    ),
    fill(forms("bash -c ① ¦ sh -c ①"), tie("line").map(single)),
  ),
}));

const noise = forms(
  "' ¦ \" ¦ \\ ¦ ` ¦ $ ¦ $( ¦ ( ¦ ) ¦ §{x ¦ §{y:- ¦ { ¦ } ¦ [ ¦ ] ¦ # ¦ \n ¦ \\\n ¦ ; ¦ | ¦   ¦ $' ¦ <<E ¦ \nE\n ¦ ! ¦ = ¦ " +
    "bad ¦ ;bad; ¦ \nbad\n ¦ $(bad) ¦ `bad` ¦ <(bad) ¦ '$(bad)' ¦ #' ¦ \\' ¦ \\\" ¦ $$ ¦ (( ¦ ))",
);
/** Stray quotes and brackets are where two parsers part ways. */
const damaged = fc
  .tuple(line, fc.array(fc.tuple(fc.nat(1000), noise), { minLength: 1, maxLength: 3 }))
  .map(([text, edits]) =>
    edits.reduce(
      (sum, [at, piece]) => sum.slice(0, at % (sum.length + 1)) + piece + sum.slice(at % (sum.length + 1)),
      text,
    ),
  );

test.each([
  ["well-formed", line, numRuns / 2],
  ["damaged", damaged, numRuns * 2],
])(
  "an allowed %s line starts no program that has no rule",
  async (_, lines, runs) => {
    const { decide, run } = rig();
    const seen = { allowed: 0, ranGood: 0, asked: 0 };
    // Short lines come up again and again.
    const outcomes = new Map();
    const property = fc.asyncProperty(lines, async (command) => {
      const { decision, argv } = await decide(command);
      seen[decision === "allow" ? "allowed" : "asked"]++;
      if (decision !== "allow") return;
      const ran = outcomes.get(command) ?? run(argv).ran;
      outcomes.set(command, ran);
      if (ran.includes("good")) seen.ranGood++;
      expect(ran.filter((name) => name !== "good")).toEqual([]);
    });
    await fc.assert(property, { seed, numRuns: runs });
    for (const count of Object.values(seen)) expect(count).toBeGreaterThan(50);
  },
  600_000,
);
