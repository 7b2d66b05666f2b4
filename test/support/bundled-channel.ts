import { checkChannel } from "../../sdk/testing/index.ts";
import { onEnd } from "./lifetime.ts";
import { pluginFiles } from "./scenario.ts";
import { tempFolder } from "./temp.ts";

/** Runs the channel contract. A bundled channel is there already, so what is installed beside it does nothing. */
export function checkBundled(channel, service, driver) {
  onEnd(() => service.close());
  const folder = tempFolder(pluginFiles("bystander", {}));
  return checkChannel(folder, { ...service, person: "501", redelivers: true, ...driver }, { channel });
}
