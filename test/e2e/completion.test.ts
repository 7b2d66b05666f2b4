import { chmodSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { bubblewrapRemedy } from "../../clients/cli/doctor/system-remedies.ts";
import { createHome } from "../support/gateway.ts";
import { shared } from "../support/lifetime.ts";
import { lacks, SYSTEM_PATH } from "../support/programs.ts";
import { install, pluginFiles } from "../support/scenario.ts";
import { tempFolder, writeFiles } from "../support/temp.ts";
import { openTerminal } from "../support/terminal.ts";

const HOSTILE = "'; touch planted; $(touch planted) `touch planted` \\'";
const sharedHome = shared(async () => {
  const home = createHome();
  const cli = [
    { command: "tides", description: HOSTILE, options: [{ flags: "--harbour <name>", description: HOSTILE }] },
  ];
  await install(
    home,
    pluginFiles("tides", {}, { manifest: { contributes: { cli } }, extra: "cli: { tides: () => ({}) }" }),
  );
  return home;
});

test.for(["bash", "zsh", "fish"])(
  "once installed, Tab in %s completes commands, options, values and files",
  async (shell, { skip }) => {
    skip(lacks(shell));
    const home = await sharedHome();
    for (const _ of [1, 2]) await home.arrange(["completion", "--shell", shell, "--install"]);
    const bin = tempFolder({ script: (await home.warm(["completion", shell])).stdout });
    writeFiles(bin, { claw: `#!/bin/sh\n[ "$*" = "completion ${shell}" ] && cat '${bin}/script'\n` });
    chmodSync(join(bin, "claw"), 0o755);
    // The folder keeps fish from reading every manual at its first start.
    writeFiles(home.user, { "saved.tar.gz": "", ".local/share/fish/generated_completions/none": "" });
    const terminal = openTerminal(home, [shell, "-i"], { PATH: `${bin}:${SYSTEM_PATH}` });
    await terminal.see(/\S/);
    for (const [typed, completed] of [
      ["claw gatew", "claw gateway"],
      ["claw gateway rest", "claw gateway restart"],
      ["claw onboard --model x --sandbox bub", "--sandbox bubblewrap"],
      ["claw cron li", "claw cron list"],
      ["claw tides --har", "claw tides --harbour"],
      ["claw backup restore --force sav", "--force saved.tar.gz"],
    ]) {
      terminal.press("C-u");
      terminal.type(typed);
      terminal.press("Tab");
      await terminal.see(completed);
    }
    expect(() => home.read("../planted")).toThrow(/ENOENT/);
  },
);

test.each([
  ["gatway --help", "Did you mean `claw gateway`?"],
  ["gateway stpo", "Did you mean `claw gateway stop`?"],
  ["pairing aprove telegram CODE", "Did you mean `claw pairing approve`?"],
  ["approvals allowlist ad git", "Did you mean `claw approvals allowlist add`?"],
  ["audit verfy", "Did you mean `claw audit verify`?"],
  ["cron lsit", "Did you mean `claw cron list`?"],
  ["tdies", "Did you mean `claw tides`?"],
  ["restart", "Did you mean `claw gateway restart`?"],
  ["list skills", "Did you mean `claw skills list`?"],
  ["gateway xyzzy", "See `claw gateway --help`"],
  ["doctor --fxi", "Did you mean --fix?"],
])("claw %s says: %s", async (line, advice) => {
  const { code, stderr } = await (await sharedHome()).warm(line.split(" "));
  expect([code, stderr]).toEqual([1, expect.stringContaining(advice)]);
});

test("an argument of a default command is not taken for a mistyped command", async () => {
  await (await sharedHome()).arrange(["pairing", "telegram"]);
});

test.each([
  [{ release: 'ID=linuxmint\nID_LIKE="ubuntu debian"' }, false, "apt install bubblewrap"],
  [{ release: 'ID="rocky"\nID_LIKE="rhel centos fedora"' }, false, "dnf install bubblewrap"],
  [{ release: "ID=arch" }, false, "pacman -S bubblewrap"],
  [{ release: "ID=ubuntu", restrictsNamespaces: true }, true, "apparmor"],
  [{ platform: "darwin" }, false, "Docker"],
])("doctor's remedy for a missing sandbox fits %o", (system, isInstalled, remedy) => {
  expect(bubblewrapRemedy({ platform: "linux", ...system }, isInstalled)).toContain(remedy);
});
