import { Home } from "../../../core/host/home.ts";
import { ClawError, describeError } from "../../../sdk/protocol/error.ts";
import { openHome } from "../extensions.ts";
import { type JsonOption, oneLine, print, printJson } from "../output.ts";
import { type SecurityReport, securityReport } from "../security/risks.ts";

interface AuditOptions extends JsonOption {
  deep?: boolean;
  fix?: boolean;
}

interface Action {
  checkId: string;
  command: string;
  ok: boolean;
  error?: string;
}

async function applyFixes({ findings }: SecurityReport): Promise<Action[]> {
  const actions: Action[] = [];
  for (const { checkId, remediation: command, fix } of findings) {
    if (!fix) continue;
    try {
      await fix();
      actions.push({ checkId, command, ok: true });
    } catch (error) {
      actions.push({ checkId, command, ok: false, error: describeError(error) });
    }
  }
  return actions;
}

function printReport({ findings, summary }: SecurityReport, deep: boolean): void {
  for (const { severity, title, detail, remediation } of findings)
    print(`${severity.toUpperCase()}  ${oneLine(title)}\n  ${oneLine(detail)}\n  Fix: ${remediation}\n`);
  const counts = `${summary.critical} critical, ${summary.warn} to look at, ${summary.info} to know of`;
  print(findings.length > 0 ? counts : "No risky setting or grant was found");
  if (!deep) print("Add --deep to check the files of your skills, plugins and hooks too");
}

export async function audit({ json, deep = false, fix = false }: AuditOptions): Promise<void> {
  const actions = fix ? await applyFixes(await securityReport(new Home(process.env))) : [];
  const report = await securityReport(openHome(), { deep });
  const ok = actions.every((action) => action.ok);
  if (json) printJson(fix ? { fix: { ok, actions }, report } : report);
  else {
    for (const { command, error } of actions) print(error ? `Failed: ${command}: ${error}\n` : `Done: ${command}\n`);
    if (fix && report.findings.length > 0)
      print("These take away something that you may use, so they are left to you:\n");
    printReport(report, deep);
  }
  if (!ok) throw new ClawError("FIX_FAILED", "Not everything could be mended", "Run the command that failed yourself");
}
