/** Soaks and property tests are short unless FULL_SIZE is set, so that the suite stays quick. They check the same either way. */
export const sized = (short, full) => (process.env.FULL_SIZE ? full : short);
