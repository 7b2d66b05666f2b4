import { defineExtension, type InstanceConfig } from "claw/sdk";
import { AcpAgent } from "./agent.ts";
import { acpCommand } from "./command.ts";

/** This code runs once for `/acp`, and again inside each agent's container, as that agent's principal. */
export default defineExtension((claw) => {
  if (!claw.id.startsWith("acp:")) return { commands: { acp: (argument, call) => acpCommand(claw, argument, call) } };
  const entry = claw.config as InstanceConfig;
  return { agents: { [entry.name]: new AcpAgent(claw, entry) } };
});
