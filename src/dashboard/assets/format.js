// Writes numbers and times.

/** At least the whole part, and an exponent only when the number is very large or very small. */
function number(value, digits = 4) {
  const size = Math.abs(value);
  if (size !== 0 && (size < 1e-4 || size >= 1e9)) {
    return value.toExponential(digits - 1).replace(/\.?0*e\+?/, 'e');
  }
  return String(size >= 10 ** digits ? Math.round(value) : Number(value.toPrecision(digits)));
}

/** With the decimals that give `typical` four digits, so that a column lines up. */
function alignedWith(typical, value) {
  const decimals = Math.max(0, 3 - Math.floor(Math.log10(Math.abs(typical) || 1)));
  const fits = decimals <= 6 && Math.abs(value) < 1e9 && (value === 0 || Math.abs(value) >= 10 ** (1 - decimals));
  return fits ? value.toFixed(decimals) : number(value);
}

/** 54k, 1.5M. */
function short(value, digits = 4) {
  const size = Math.abs(value);
  const [unit, suffix] = [[1e9, 'G'], [1e6, 'M'], [1e3, 'k']].find(([unit]) => size >= unit && size < 1e12) ?? [1, ''];
  return number(value / unit, digits) + suffix;
}

const whole = (value) => value.toLocaleString('en-US');

const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? '' : 's'}`;

const percent = (share) => `${Math.round(100 * share)}%`;

/** 0.42 s, 12 min, 3.5 h. */
function duration(seconds) {
  const [unit, suffix] = timeUnit(seconds);
  return `${number(seconds / unit, seconds < 1 ? 2 : 3)} ${suffix}`;
}

const timeUnit = (seconds) => (seconds >= 7200 ? [3600, 'h'] : seconds >= 300 ? [60, 'min'] : [1, 's']);

const clipped = (text, most) => (text.length > most ? `…${text.slice(1 - Math.max(most, 2))}` : text);
