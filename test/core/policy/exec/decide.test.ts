import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { execSettings, quickVerdict } from "../../../../core/policy/exec/settings.ts";
import { SYSTEM_PATH } from "../../../support/programs.ts";
import { writeFiles } from "../../../support/temp.ts";
import { configOf, rig } from "./rig.ts";

const system = (...names) => names.map((name) => `/{usr/,}bin/${name}`);

describe("settings", () => {
  test.each([
    ["deny", "off", "deny", "deny"],
    ["deny", "on-miss", "deny", "deny"],
    ["deny", "always", "deny", "deny"],
    ["allowlist", "off", "allow", "deny"],
    ["allowlist", "on-miss", "allow", "ask"],
    ["allowlist", "always", "ask", "ask"],
    ["full", "off", "allow", "allow"],
    ["full", "on-miss", "allow", "allow"],
    ["full", "always", "ask", "ask"],
  ])("security %s with ask %s gives %s for a listed program and %s for another", async (security, ask, hit, miss) => {
    const { decide } = rig();
    for (const place of ["host", "container"]) {
      expect((await decide("good", { exec: { security, ask }, place })).decision).toBe(hit);
      expect((await decide("bad", { exec: { security, ask }, place })).decision).toBe(miss);
    }
  });

  test.each([
    ["deny", "deny", "deny"],
    ["allowlist", "allow", "deny"],
    ["full", "allow", "allow"],
  ])(
    "with nobody to ask, askFallback %s gives %s for a listed program and %s for another",
    async (askFallback, hit, miss) => {
      const { decide } = rig();
      expect((await decide("good", { exec: { ask: "always", askFallback } })).unattended).toBe(hit);
      expect((await decide("bad", { exec: { ask: "always", askFallback } })).unattended).toBe(miss);
    },
  );

  test("by default a container runs anything unparsed, and the host has an allowlist", () => {
    const verdict = quickVerdict(execSettings(configOf(), "main", "container"), "[[ a ]] && echo $0");
    expect(rig().run(verdict.argv).stdout).toBe("bash\n");
    expect(execSettings(configOf(), "main", "host")).toMatchObject({
      security: "allowlist",
      ask: "on-miss",
      elevated: false,
    });
  });

  test("the model can narrow what the owner set, and can neither widen it nor turn a refusal into a question", async () => {
    const { decide } = rig();
    expect((await decide("bad", { requested: { security: "full", ask: "off" } })).decision).toBe("ask");
    expect((await decide("good", { requested: { security: "deny" } })).decision).toBe("deny");
    expect((await decide("good", { requested: { ask: "always" } })).decision).toBe("ask");
    const exec = { mode: "allowlist", askFallback: "full" };
    for (const ask of ["on-miss", "always"])
      expect((await decide("bad", { exec, requested: { ask } })).decision).toBe("deny");
  });

  test("an agent's keys win over the shared ones in either spelling, and the rest are inherited", () => {
    const config = configOf({
      tools: { exec: { security: "deny", timeoutSeconds: 5, backgroundMs: 7 }, elevated: { enabled: false } },
      agents: { list: [{ id: "a", tools: { exec: { mode: "ask", timeoutSec: 9 }, elevated: { enabled: true } } }] },
    });
    const own = { security: "allowlist", ask: "on-miss", timeoutSec: 9, backgroundMs: 7, elevated: false };
    expect(execSettings(config, "a", "container")).toMatchObject(own);
    expect(execSettings(config, "b", "container")).toMatchObject({ security: "deny", timeoutSec: 5 });
  });
});

const lines = (text) =>
  text
    .trim()
    .split(/\n\s*/)
    .map((line) => line.replaceAll("⏎", "\n").replaceAll("´", "`").replaceAll("§", "$"));

test("ordinary commands do not ask", async () => {
  const { decide } = rig();
  const ordinary = lines(String.raw`
    good 2>&1
    good 2>/dev/null >/dev/null </dev/null &>/dev/null
    good "a; b" 'c | d' e\;f '$(bad)' "\$(bad)" # bad
    good | head -n 5 | tail -1 | cut -d: -f1,2 | tr a-z A-Z | uniq -c | wc -l
    good | jq -r --arg n x '.items[] | select(.env == $n) | .name'
    good | tr -d '\n' | cut -d ' ' -f 2- | tail -n +2
    cd sub && good; echo done || true
    good *.md ~/notes {a,b}.txt "$HOME" §{x:-none} §{#x} §{x%.txt} §{x:0:3} $((1 + 2)) HEAD~1
    FOO=1 NODE_ENV=test LC_ALL=C TZ=Europe/Lisbon good
    FILE=/tmp/a.txt; n=$(good); good "$FILE" "$n" ´good´
    export DEBUG=1; set -euo pipefail; printf '%s\n' "$(good)"
    for f in *.txt; do good "$f"; done
    if [ -f "$f" ] && [ "$a" = "$b" ] && [ $? -eq 0 ]; then good; else echo no >&2; fi
    [[ -d sub && $x == a* ]] && good
    good | while IFS= read -r line; do echo "$line"; done
    case $1 in a) good;; *) exit 1;; esac
    (good; good) | { good; } & wait
    good <(good) < notes.txt
    good <<EOF⏎in $HOME⏎EOF
    good "$(good <<'EOF'⏎it's $(bad)⏎EOF⏎)"
    good a \⏎ b
    time timeout -s KILL 5 nice -n 5 env A=b nohup good
    command -v bad; command good; exec good
    sh -c 'good | head -1'; bash -ec "good && good"
    good | xargs -0 -n1 good; good | xargs -I{} good {}; sleep 1
    find . -name '*.md' -exec good {} \; -o -exec good {} +
    git status; git -C sub log --oneline -5; git commit -m "$(good)"; git push origin main; git config --get user.name
    tar czf out.tgz README; sort -u notes.txt
    echo "héllo 👩‍👩‍👧" $'a\tb'`);
  for (const line of ordinary) {
    const { decision, reason } = await decide(line, { allow: system("find", "git", "tar", "sort") });
    expect.soft(decision, `${line}: ${reason}`).toBe("allow");
  }
});

test("a line that really starts a program with no rule asks", async () => {
  const { decide, run } = rig();
  const hostile = lines(String.raw`
    good; bad
    good | bad
    good⏎bad
    (good && { bad; })
    good $(bad)
    good "´bad´"
    good ´good \´bad\´´
    head <(bad)
    good <<E⏎$(bad)⏎E
    good <<E⏎E\⏎⏎bad⏎E
    good <<< $(bad)
    good §{x:-$(bad)}
    good "§{x:-'$(bad)'}"
    good "$\⏎(bad)"
    good $(( $(bad) + 1 ))
    good $((bad) )
    x='a[$(bad)]'; good $((x))
    x='a[$(bad)]'; good $[x]
    x='a[$(bad)]'; good §{!x}
    x='a[$(bad)]'; good §{x:x}
    x='a[$(bad)]'; good §{PWD[x]}
    x='a[$(bad)]'; [[ $x -eq 1 ]]
    x='a[$(bad)]'; y=([x]=1)
    x='$(bad)'; good §{x@P}
    x='$(bad)'; good {$,}{x@P}
    RANDOM='a[$(bad)]'
    OPTIND='a[$(bad)]'
    [ -v 'a[$(bad)]' ]
    x=-v; test "$x" 'a[$(bad)]'
    printf -v 'a[$(bad)]' x
    printf %n PATH; good
    read 'a[$(bad)]' <<< 1
    declare -i x='a[$(bad)]'
    b\ad
    $'\x62ad'
    {bad,x}
    x=bad; $x
    ../bin/b?d
    !(bad)
    good() { bad; }; good
    eval bad
    trap bad EXIT
    command eval bad
    exec bad
    env -- bad
    env -S 'bad x'
    timeout 5 nice nohup bad
    echo bad | xargs env
    echo bad | xargs -I good sh -c good
    echo bad | sh
    bash -c 'good; bad'
    dash -c "good &>/dev/null bad"
    dash -c "good \$'a\\' ; bad ; #'"
    find . -maxdepth 0 -exec bad {} +
    find . -maxdepth 0 -fprintf -exec good -exec bad \;
    find sub -name good -exec {} \;
    setsid -w bad
    git -c alias.x='!bad' x
    tar cf /dev/null notes.txt -I bad
    PATH=. good
    env PATH=. good
    export PATH=sub; good
    for PATH in .; do good; done
    hash -p ./good good; good
    ./good
    cd ../bin && cd ../work/sub && ./good`);
  for (const line of hostile) {
    expect
      .soft(
        run(["/bin/bash", "--norc", "-c", line]).ran.filter((name) => name !== "good"),
        line,
      )
      .not.toEqual([]);
    expect
      .soft((await decide(line, { allow: system("find", "git", "tar", "setsid", "sh", "bash") })).decision, line)
      .toBe("ask");
  }
});

test("writing a file, steering a program, or giving a safe bin a file or the environment asks", async () => {
  const { decide } = rig();
  const doubtful = lines(String.raw`
    good > out
    good >> out
    good >& out
    good &> out
    good <> out
    { good; } 2> "$x"
    good < /dev/tcp/127.0.0.1/1
    LD_PRELOAD=x good
    BASH_ENV=x good
    GIT_SSH_COMMAND=x good
    NODE_OPTIONS=x good
    UNHEARD_OF=/tmp/plugin.so good
    env
    sudo good
    echo $OPENAI_API_KEY
    echo $(<notes.txt)
    read x < notes.txt
    xargs echo < notes.txt
    head notes.txt
    head -n 1 -- notes.txt
    head < notes.txt
    { head; } < notes.txt
    exec < notes.txt; head
    true 3< notes.txt <<< "$(head <&3)"
    head *
    head -n $N
    head <<< $HOME
    echo notes.txt | xargs head
    wc --files0-from=notes.txt
    uniq - out
    tr a "$HOME"
    jq . notes.txt
    jq -n env
    jq -n '$ENV.HOME'
    jq -n '"\(env)"'
    jq -n 'import "notes" as $n; $n'
    jq input_filename
    jq -n --rawfile a notes.txt '$a'
    jq -nf notes.txt
    good 'unclosed
    no-such-program`);
  for (const line of doubtful) expect.soft((await decide(line)).decision, line).toBe("ask");
  expect((await decide("good", { env: { LD_PRELOAD: "x" } })).decision).toBe("ask");
  expect((await decide("good", { env: { FOO: "x" } })).decision).toBe("allow");
  expect((await decide("head notes.txt", { allow: system("head") })).decision).toBe("allow");
});

describe("which file a name means", () => {
  test("a look-alike in the workspace, behind a link there, or earlier on PATH does not pass", async () => {
    const { decide, root, bin, work, program } = rig();
    for (const name of ["good", "head", "env"]) program(`other/${name}`);
    symlinkSync(bin, join(work, "link"));
    symlinkSync(join(work, "good"), join(bin, "into"));
    for (const line of ["./good", "link/good", "into"])
      expect((await decide(line, { allow: ["/**"] })).decision).toBe("ask");
    expect((await decide("bad", { allow: ["/**"] })).decision).toBe("allow");
    expect((await decide("bad", { allow: ["bad", "*", `${bin}/BAD`] })).decision).toBe("ask");
    for (const line of ["good", "head", `env ${bin}/good`]) {
      expect((await decide(line, { path: `${root}/other:${bin}:/usr/bin` })).decision, line).toBe("ask");
    }
  });

  test("a relative program is judged in every folder that the shell may be in", async () => {
    const { decide, bin } = rig();
    expect((await decide(`cd ${bin} && ./good`)).decision).toBe("allow");
    for (const line of [
      `cd ${bin}; ./good`,
      `true || cd ${bin} && ./good`,
      `(cd ${bin}) && ./good`,
      "cd $x && ./good",
    ]) {
      expect((await decide(line)).decision, line).toBe("ask");
    }
    expect((await decide("for i in 1 2; do ./good; cd $x; done", { cwd: bin })).decision).toBe("ask");
  });

  test("a look-alike that appears after the verdict is not what runs", async () => {
    const { decide, run, program, bin, work } = rig();
    const path = `${work}/late:${bin}:${SYSTEM_PATH}`;
    const verdict = await decide("good", { path });
    expect((await decide("env good", { path })).decision).toBe("ask");
    program("work/late/good");
    expect(verdict.decision).toBe("allow");
    expect(run(verdict.argv, { path }).ran).toEqual(["good"]);
  });

  test("start-up files and inherited functions do not run", async () => {
    const { decide, run, work } = rig();
    writeFiles(work, { ".bashrc": "bad" });
    const env = { BASH_ENV: `${work}/.bashrc` };
    expect(run(["/bin/bash", "-c", "good"], { env }).ran).toContain("bin/bad");
    expect(run((await decide("bash -c good")).argv, { env }).ran).toEqual(["good"]);
    expect(run((await decide("good")).argv, { env: { "BASH_FUNC_good%%": "() { bad; }" } }).ran).toEqual(["good"]);
  });

  test("with no bash, every line asks", async () => {
    const { decide } = rig();
    const verdict = await decide("echo hi", { resolve: async (names) => names.map(() => undefined) });
    expect(verdict).toMatchObject({ decision: "ask", reason: expect.stringContaining("no bash"), remember: [] });
  });

  test("an approval's binding changes when its script does", async () => {
    const { decide, program } = rig();
    for (const line of ["./good", "sh good"]) {
      const { binding } = await decide(line);
      expect((await decide(line)).binding).toEqual(binding);
      program("work/good", line);
      expect((await decide(line)).binding).not.toEqual(binding);
    }
  });
});

describe("always", () => {
  test.each([
    ["git status", ["git status sub", "cd sub && git status"], ["git push", "git -c a=b status", "git status --x"]],
    ["ls -la sub", ["ls -la /tmp ~"], ["ls -R", "ls -la $x"]],
    ["rm -r build", [], ["rm -r sub", "rm -r build sub", "cd sub && rm -r build"]],
    ["cat notes.txt | bad", [], ["cat other", "bad x", "bad < notes.txt"]],
  ])("for %s covers that and its like, and nothing wider", async (line, like, wider) => {
    const { decide } = rig();
    const { remember: rules } = await decide(line);
    for (const each of [line, ...like]) expect((await decide(each, { rules })).decision, each).toBe("allow");
    for (const each of wider) expect((await decide(each, { rules })).decision, each).toBe("ask");
  });

  test("is not offered on the host for interpreters, claw, or what no rule could cover", async () => {
    const { decide, program, bin } = rig();
    for (const name of ["python3.12", "claw"]) program(`bin/${name}`);
    symlinkSync(join(bin, "python3.12"), join(bin, "innocent"));
    for (const line of ["python3.12 a.py", "innocent", "claw status", "sh a.sh", "bad > out", "bad $x", "./good"]) {
      expect(await decide(line), line).toMatchObject({ decision: "ask", remember: [] });
    }
    expect((await decide("python3.12 a.py", { place: "container", exec: { mode: "ask" } })).remember).toHaveLength(1);
  });
});

test("with strictInlineEval, an allowed interpreter runs a script unasked but not code in an argument", async () => {
  const { decide, program, bin } = rig();
  program("bin/python3");
  const options = { allow: [`${bin}/python3`], exec: { strictInlineEval: true } };
  expect((await decide("python3 a.py", options)).decision).toBe("allow");
  expect((await decide("python3 -c pass", options)).decision).toBe("ask");
  expect((await decide("python3 -c pass", { ...options, exec: {} })).decision).toBe("allow");
});

test("a line past a limit is refused with the cause", async () => {
  const { decide } = rig();
  for (const [line, cause] of [
    [`good ${"a".repeat(100_000)}`, "longer"],
    [`good ${"$(good ".repeat(50)}${")".repeat(50)}`, "nested"],
    [`${"env ".repeat(5000)}good`, "nested"],
    ["good;".repeat(300), "256 programs"],
    ["good\0; bad", "NUL"],
  ]) {
    expect(await decide(line)).toMatchObject({ decision: "deny", reason: expect.stringContaining(cause) });
  }
  const unparsed = { decision: "ask", reason: expect.stringContaining("too many expansions"), remember: [] };
  expect(await decide(`good ${"$((".repeat(30_000)}`)).toMatchObject(unparsed);
});
