// Chooses what to draw where there is too much.

/**
 * About `most` of these items: the leading tenth, the last one, and an even sample of the rest. Its
 * stride changes only when the items double, so that it stays put while a study grows. The stride
 * is odd, so that it does not keep meeting the same seed or bracket.
 * @template {{id: number}} Item
 * @param {Item[]} items The best comes first.
 * @param {number} most
 */
export function sample(items, most) {
  if (items.length <= most) return items;
  const stride = 2 ** Math.ceil(Math.log2(items.length / most)) + 1;
  const kept = items.filter(({ id }, index) => index < most / 10 || id % stride === 0);
  return [...new Set([...kept.slice(0, 1.2 * most), items[items.length - 1]])];
}
