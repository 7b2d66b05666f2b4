/** As `work`, unless that takes longer. Then it is left to itself, and `late` gives the outcome. */
export async function within<Result>(ms: number, work: Promise<Result>, late: () => Result): Promise<Result> {
  let timer: NodeJS.Timeout | undefined;
  const expired = new Promise((expire) => (timer = setTimeout(expire, ms)));
  try {
    return await Promise.race([work, expired.then(late)]);
  } finally {
    clearTimeout(timer);
  }
}
