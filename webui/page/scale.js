// Axes: mapping values to pixels, and choosing round ticks.
import { day, minute, second } from './format.js';

const SECOND = 1000;
const MINUTE = 60 * SECOND;
const HOUR = 60 * MINUTE;
const DAY = 24 * HOUR;
const TIME_STEPS = [[SECOND, 1, 2, 5, 10, 15, 30], [MINUTE, 1, 2, 5, 10, 15, 30], [HOUR, 1, 2, 3, 6, 12]]
  .flatMap(([unit, ...multiples]) => multiples.map((multiple) => multiple * unit));

export function linear([low, high], [from, to]) {
  const scale = (value) => from + ((value - low) / (high - low)) * (to - from);
  scale.invert = (pixel) => low + ((pixel - from) / (to - from)) * (high - low);
  return scale;
}

export const extent = (values) => values.reduce(([low, high], v) => [Math.min(low, v), Math.max(high, v)], [Infinity, -Infinity]);

// padded widens an extent by a fraction of itself, and gives some width to one that has none.
export function padded([low, high], fraction) {
  const pad = (high - low) * fraction || Math.abs(high) * 0.2 || 1;
  return [low - pad, high + pad];
}

// roundStep is the least of 1, 2 or 5 times a power of ten that is at least rough.
export function roundStep(rough) {
  const power = 10 ** Math.floor(Math.log10(rough));
  return power * ([1, 2, 5].find((multiple) => multiple * power >= rough) ?? 10);
}

// tidy removes the dust that adding decimal fractions leaves.
export const tidy = (value) => Number(value.toPrecision(12));

function multiples([low, high], step, offset = 0) {
  const first = Math.ceil((low - offset) / step);
  const length = Math.floor((high - offset) / step) - first + 1;
  return Array.from({ length }, (_, i) => (first + i) * step + offset);
}

export const valueTicks = (range, most) => multiples(range, roundStep((range[1] - range[0]) / most)).map(tidy);

export function timeTicks(range, most) {
  const rough = (range[1] - range[0]) / most;
  const step = TIME_STEPS.find((candidate) => candidate >= rough) ?? Math.ceil(rough / DAY) * DAY;
  const localMidnight = new Date(range[1]).getTimezoneOffset() * MINUTE;
  const label = (time) => {
    if (step < MINUTE) return second(time);
    return (time - localMidnight) % DAY === 0 ? day(time) : minute(time);
  };
  return multiples(range, step, localMidnight).map((time) => ({ time, label: label(time) }));
}
