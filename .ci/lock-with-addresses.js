// Prints the lock file with each package's address in the given registry. The lock file names no registry, so npm
// would first fetch and parse every package's list of versions. The digests still decide what is accepted.
import { readFileSync } from "node:fs";

const registry = process.argv[2]?.replace(/\/$/, "");
const lock = JSON.parse(readFileSync("package-lock.json", "utf8"));
for (const [path, locked] of Object.entries(lock.packages)) {
  if (!locked.integrity) continue;
  const name = locked.name ?? path.split("node_modules/").at(-1);
  locked.resolved = `${registry}/${name}/-/${name.split("/").at(-1)}-${locked.version}.tgz`;
}
console.log(JSON.stringify(lock));
