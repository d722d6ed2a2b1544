// Shortens names so that they still differ, by keeping the words at which they part.

/**
 * Each label in about `most` characters. Two that differ never come out alike.
 * @param {string[]} labels
 * @param {number} most
 */
export function shortLabels(labels, most) {
  const long = [...new Set(labels)].filter((label) => label.length > most);
  const letters = long.map((label) => [...label]);
  const cut = partingPlaces(letters).map((places, index) =>
    keepAround(letters[index], places, most),
  );
  const alike = Map.groupBy(cut, (text) => text);
  const distinct = cut.map((text, index) =>
    alike.get(text)?.length === 1 ? text : `${text} (${index + 1})`,
  );
  const byLabel = new Map(long.map((label, index) => [label, distinct[index]]));
  return labels.map((label) => byLabel.get(label) ?? label);
}

/**
 * For each list of letters, the places at which it first differs from some other.
 * @param {string[][]} letters
 */
function partingPlaces(letters) {
  /** @type {number[][]} */
  const places = letters.map(() => []);
  const pending = [{ group: [...letters.keys()], at: 0 }];
  for (const { group, at } of pending) {
    if (group.length < 2) continue;
    const branches = Map.groupBy(group, (index) => letters[index][at]);
    if (branches.size > 1) {
      for (const index of group) places[index].push(Math.min(at, letters[index].length - 1));
    }
    for (const branch of branches.values()) pending.push({ group: branch, at: at + 1 });
  }
  return places;
}

/**
 * The places of each word's letters. Any other character is a word of its own.
 * @param {string[]} letters
 */
function wordsOf(letters) {
  /** @param {number} at */
  const isLetter = (at) => /[\p{L}\p{N}]/u.test(letters[at] ?? '');
  /** @type {number[][]} */
  const words = [];
  for (const at of letters.keys()) {
    if (isLetter(at) && isLetter(at - 1)) words[words.length - 1].push(at);
    else words.push([at]);
  }
  return words;
}

/**
 * Keeps the letters at `places`, then the rest of their words, then whole words: the last, and
 * those next to kept ones.
 * @param {string[]} letters
 * @param {number[]} places
 * @param {number} most
 */
function keepAround(letters, places, most) {
  const anchors = places.length ? places : [letters.length - 1];
  const words = wordsOf(letters);
  /** @type {(at: number, from: number[]) => number} */
  const distance = (at, from) =>
    Math.min(...from.map((anchor) => (at < anchor ? 1.5 * (anchor - at) : at - anchor)));
  const steps = words.flatMap((word) => {
    const own = anchors.filter((anchor) => word.includes(anchor));
    if (own.length) {
      return word.map((at) => ({
        added: [at],
        order: distance(at, own),
        standsAlone: own.includes(at),
      }));
    }
    const isLast = word === words.at(-1) && word.length > 1;
    const order = 2 * letters.length + (isLast ? 0 : distance(word[0], anchors));
    return [{ added: word, order, standsAlone: isLast }];
  });
  /** @param {Set<number>} kept */
  const written = (kept) =>
    letters
      .map((letter, at) => (kept.has(at) ? letter : '\0'))
      .join('')
      .replace(/[\s_/.-]*\0+[\s_/.-]*/g, '…');
  /** @type {Set<number>} */
  let kept = new Set();
  for (const { added, standsAlone } of steps.sort((a, b) => a.order - b.order)) {
    const touchesKept = kept.has(added[0] - 1) || kept.has(added[added.length - 1] + 1);
    if (!standsAlone && !touchesKept) continue;
    const more = new Set([...kept, ...added]);
    if ([...written(more)].length <= most) kept = more;
  }
  return written(kept);
}
