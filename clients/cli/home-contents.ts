/** The names that claw gives to what it keeps at the top of a home, workspaces apart. Any other is somebody else's. */
const OWN_NAMES = [
  /^openclaw\.(last-good\.)?json$/,
  /^claw\.(sqlite(-wal|-shm|-journal)?|lock\.json)$/,
  /^gateway\.(json|lock)$/,
  /^(\.env|revocations\.checked|import\.offered|docker-id|\.restoring-.*)$/,
  /^(credentials|extensions|skills|hooks|storage|sandboxes|agents|registry|logs|cache)$/,
];

export const isOwnState = (name: string): boolean => OWN_NAMES.some((pattern) => pattern.test(name));
