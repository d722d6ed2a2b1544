// Writes numbers and times.

/** Numbers that agree this far differ only by the rounding of binary fractions, as 0.1 + 0.2 and 0.3 do. */
const MOST_DIGITS = 14;

/** At least the whole part, and an exponent only when the number is very large or very small. */
function number(value, digits = 4) {
  const size = Math.abs(value);
  if (size !== 0 && (size < 1e-4 || size >= 1e9)) {
    return value.toExponential(digits - 1).replace(/\.?0*e\+?/, 'e');
  }
  return String(size >= 10 ** digits ? Math.round(value) : Number(value.toPrecision(digits)));
}

/** The fewest digits at which `write` tells these values apart. */
function tellingDigits(values, write = number, fewest = 4) {
  const kinds = (digits) => new Set(values.map((value) => write(value, digits))).size;
  const all = kinds(MOST_DIGITS);
  let digits = fewest;
  while (digits < MOST_DIGITS && kinds(digits) < all) digits++;
  return digits;
}

/** A function that writes these values with one number of decimals and no false ties. Its `margin` writes their margins. */
function columnWriter(column) {
  const values = column.filter(Number.isFinite);
  const sizes = values.map(Math.abs).filter(Boolean).sort((a, b) => a - b);
  const exponent = Math.floor(Math.log10(sizes[sizes.length >> 1] ?? 1));
  const write = (value, digits, least = 3) => {
    const decimals = Math.max(0, digits - 1 - exponent);
    const fits = exponent >= -3 && Math.abs(value) < 1e9 && (value === 0 || Math.abs(value) >= 10 ** (least - 1 - decimals));
    return fits ? value.toFixed(decimals) : number(value, digits);
  };
  const digits = tellingDigits(values, write);
  return Object.assign((value) => write(value, digits), { margin: (value) => write(value, digits, 2) });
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

const clamped = (value, low, high) => Math.max(low, Math.min(high, value));
