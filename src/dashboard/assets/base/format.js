// Writes numbers and times.

/** Numbers that agree this far differ only by binary rounding, as 0.1 + 0.2 and 0.3 do. */
export const MOST_DIGITS = 14;

/**
 * At least the whole part, and an exponent only when the number is very large or very small.
 * @param {number} value
 */
export function number(value, digits = 4) {
  const size = Math.abs(value);
  if (size !== 0 && (size < 1e-4 || size >= 1e9)) {
    return value.toExponential(digits - 1).replace(/\.?0*e\+?/, 'e');
  }
  return String(size >= 10 ** digits ? Math.round(value) : Number(value.toPrecision(digits)));
}

/**
 * The fewest digits at which `write` tells these values apart.
 * @param {number[]} values
 * @param {(value: number, digits: number) => string} write
 */
export function tellingDigits(values, write = number, fewest = 4) {
  /** @param {number} digits */
  const kinds = (digits) => new Set(values.map((value) => write(value, digits))).size;
  const all = kinds(MOST_DIGITS);
  let digits = fewest;
  while (digits < MOST_DIGITS && kinds(digits) < all) digits++;
  return digits;
}

/**
 * Writes these values, and their margins, with one number of decimals and no false ties. A value
 * far from the column's usual size, such as a diverged loss, keeps only its own leading digits.
 * @param {number[]} column
 */
export function columnWriter(column) {
  const values = column.filter(Number.isFinite);
  const sizes = values.map(Math.abs).filter(Boolean);
  const median = sizes.sort((a, b) => a - b)[sizes.length >> 1] ?? 1;
  const exponent = Math.floor(Math.log10(median));
  const largest = Math.min(1e9, 10 ** (exponent + 3));
  /** @type {(value: number, digits: number, fewestShown?: number) => string} */
  const write = (value, digits, fewestShown = 3) => {
    const decimals = Math.max(0, digits - 1 - exponent);
    const size = Math.abs(value);
    const isUsual = size === 0 || (size >= 10 ** (fewestShown - 1 - decimals) && size < largest);
    return exponent >= -3 && isUsual ? value.toFixed(decimals) : number(value, digits);
  };
  const digits = tellingDigits(values, write);
  return {
    /** @param {number} value */
    value: (value) => write(value, digits),
    /** @param {number} margin */
    margin: (margin) => write(margin, digits, 2),
  };
}

const PREFIXES = [
  { unit: 1e9, suffix: 'G' },
  { unit: 1e6, suffix: 'M' },
  { unit: 1e3, suffix: 'k' },
];

/**
 * 54k, 1.5M.
 * @param {number} value
 */
export function short(value, digits = 4) {
  const size = Math.abs(value);
  const prefix = PREFIXES.find(({ unit }) => size >= unit && size < 1e12);
  return prefix ? number(value / prefix.unit, digits) + prefix.suffix : number(value, digits);
}

/** @param {number} value */
export const whole = (value) => value.toLocaleString('en-US');

/**
 * @param {number} count
 * @param {string} noun
 */
export const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? '' : 's'}`;

/** @param {number} share */
export const percent = (share) => `${Math.round(100 * share)}%`;

/** @param {number} seconds */
export function timeUnit(seconds) {
  if (seconds >= 7200) return { unit: 3600, suffix: 'h' };
  if (seconds >= 300) return { unit: 60, suffix: 'min' };
  return { unit: 1, suffix: 's' };
}

/**
 * 0.42 s, 12 min, 3.5 h.
 * @param {number} seconds
 */
export function duration(seconds) {
  const { unit, suffix } = timeUnit(seconds);
  return `${number(seconds / unit, seconds < 1 ? 2 : 3)} ${suffix}`;
}

/** @type {(value: number, low: number, high: number) => number} */
export const clamped = (value, low, high) => Math.max(low, Math.min(high, value));
