// Tries an account's credentials in this process. Unlike a gateway, it takes no message from the service.

import { startOf } from "../../../../core/gateway/channels/links.ts";
import { closeServices, createServices } from "../../../../core/gateway/services.ts";
import { type Account, revealedOf } from "../../../../core/host/catalogue/channel-accounts.ts";
import type { Home } from "../../../../core/host/home.ts";
import { Supervisor } from "../../../../core/host/supervisor/supervisor.ts";
import { Scrubber } from "../../../../core/policy/scrub.ts";
import { NO_LOG } from "../../../../core/state/log.ts";
import { gatewayPortOf } from "../../../../registry/install/standalone-gate.ts";
import { ClawError, describeError } from "../../../../sdk/protocol/error.ts";

const TIMEOUT_MS = 30_000;

/** Gives the name that the service knows the account by, which is empty if the channel has no check. */
export async function checkAccount(home: Home, account: Account): Promise<string> {
  const scrubber = new Scrubber();
  const supervisor = new Supervisor({ log: NO_LOG, env: home.env });
  const services = createServices({ home, log: NO_LOG, scrubber, supervisor, port: () => gatewayPortOf(home) });
  const signal = AbortSignal.timeout(TIMEOUT_MS);
  try {
    const start = { ...startOf(account), revealed: await revealedOf(account) };
    return scrubber.text((await services.host.call(account.extension.id, "channel.check", start, { signal })).name);
  } catch (error) {
    const why = signal.aborted ? `It did not answer in ${TIMEOUT_MS / 1000} s` : scrubber.text(describeError(error));
    throw new ClawError("CHANNEL_CHECK_FAILED", why);
  } finally {
    await supervisor.close();
    await closeServices(services);
  }
}
