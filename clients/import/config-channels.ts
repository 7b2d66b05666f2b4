// What OpenClaw's channels did by themselves, and no manifest of claw's can say.
import type { Environment } from "../../core/state/paths.ts";
import type { StagedConfig } from "./config-stage.ts";
import type { Report } from "./report.ts";
import { fieldsOf, textOf } from "./source.ts";

/** Settings that are not credentials, which claw reads only from the config. */
const FROM_VARIABLES = {
  "matrix.homeserver": "MATRIX_HOMESERVER",
  "matrix.userId": "MATRIX_USER_ID",
  "mattermost.baseUrl": "MATTERMOST_URL",
  "msteams.appId": "MSTEAMS_APP_ID",
  "msteams.tenantId": "MSTEAMS_TENANT_ID",
};

export function mapChannels(staged: StagedConfig, env: Environment, report: Report): void {
  const channels = fieldsOf(staged.written.channels);
  function fill(setting: string, value: string, reason: string): void {
    const [channel = "", key = ""] = setting.split(".");
    if (!channels[channel] || fieldsOf(channels[channel])[key] !== undefined) return;
    staged.set(["channels", channel, key], value);
    report.note("config", `channels.${setting}`, reason);
  }
  for (const [setting, name] of Object.entries(FROM_VARIABLES))
    if (env[name]) fill(setting, `\${${name}}`, `Now names ${name}, which OpenClaw read by itself`);
  const path = textOf(fieldsOf(fieldsOf(channels.msteams).webhook).path) ?? "/api/messages";
  fill("msteams.webhookPath", path, "Azure's endpoint stays, once your proxy leads to the gateway's own port");
  if (fieldsOf(channels.matrix).encryption === true)
    report.leave("config", "channels.matrix.encryption", "claw cannot read encrypted rooms. Use rooms that are not");
}
