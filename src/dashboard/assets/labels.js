// Shortens names so that they still differ, by keeping the words at which they part from each other.

/** Each label in about `most` characters. Two that differ never come out alike. */
function shortLabels(labels, most) {
  const long = [...new Set(labels)].filter((label) => label.length > most);
  const letters = long.map((label) => [...label]);
  const cut = partingPlaces(letters).map((places, index) => keepAround(letters[index], places, most));
  const alike = Map.groupBy(cut, (text) => text);
  const byLabel = new Map(long.map((label, index) => [label, alike.get(cut[index]).length > 1 ? `${cut[index]} (${index + 1})` : cut[index]]));
  return labels.map((label) => byLabel.get(label) ?? label);
}

/** For each list of letters, the places at which it first differs from some other. */
function partingPlaces(letters) {
  const places = letters.map(() => []);
  const pending = [[[...letters.keys()], 0]];
  while (pending.length) {
    const [group, at] = pending.pop();
    if (group.length < 2) continue;
    const branches = Map.groupBy(group, (index) => letters[index][at]);
    if (branches.size > 1) for (const index of group) places[index].push(Math.min(at, letters[index].length - 1));
    for (const branch of branches.values()) pending.push([branch, at + 1]);
  }
  return places;
}

/** Keeps the letters at `places`, then the rest of their words, then whole words: the last, and those next to kept ones. */
function keepAround(letters, places, most) {
  const anchors = places.length ? places : [letters.length - 1];
  const isLetter = (at) => /[\p{L}\p{N}]/u.test(letters[at] ?? '');
  const parts = [];
  letters.forEach((_, at) => (isLetter(at) && isLetter(at - 1) ? parts.at(-1).push(at) : parts.push([at])));
  const distance = (at, from) => Math.min(...from.map((anchor) => (at < anchor ? 1.5 * (anchor - at) : at - anchor)));
  const steps = parts.flatMap((word) => {
    const own = anchors.filter((anchor) => word.includes(anchor));
    if (own.length) return word.map((at) => ({ added: [at], order: distance(at, own), isFree: own.includes(at) }));
    const isLast = word === parts.at(-1) && word.length > 1;
    return { added: word, order: 2 * letters.length + (isLast ? 0 : distance(word[0], anchors)), isFree: isLast };
  });
  const written = (kept) => letters.map((letter, at) => (kept.has(at) ? letter : '\0')).join('').replace(/[\s_/.-]*\0+[\s_/.-]*/g, '…');
  let kept = new Set();
  for (const { added, isFree } of steps.sort((a, b) => a.order - b.order)) {
    const more = (isFree || kept.has(added[0] - 1) || kept.has(added.at(-1) + 1)) && new Set([...kept, ...added]);
    if (more && [...written(more)].length <= most) kept = more;
  }
  return written(kept);
}

/** Whether a label means nothing without its parameter's name. */
const isPlainValue = (label) => /^([\d.e-]+|true|false|none|null)$/.test(label);
