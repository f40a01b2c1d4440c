// Numbers, times and sizes as people read them.

const counts = new Intl.NumberFormat('en');
const hours = new Intl.DateTimeFormat(undefined, { hour: '2-digit', minute: '2-digit', hourCycle: 'h23' });
const seconds = new Intl.DateTimeFormat(undefined, { timeStyle: 'medium', hourCycle: 'h23' });
const days = new Intl.DateTimeFormat(undefined, { month: 'short', day: 'numeric' });
const years = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium' });

export const count = (n) => counts.format(n);
export const plural = (n, noun, many = `${noun}s`) => `${count(n)} ${n === 1 ? noun : many}`;

// number keeps five significant digits, and every digit before the point.
export function number(value) {
  if (typeof value !== 'number') return '–';
  return String(Math.abs(value) >= 1e5 ? Math.round(value) : Number(value.toPrecision(5)));
}

export function bytes(n) {
  const power = Math.min(Math.floor(Math.log2(Math.max(n, 1)) / 10), 4);
  return `${Number((n / 1024 ** power).toFixed(1))} ${['B', 'KiB', 'MiB', 'GiB', 'TiB'][power]}`;
}

export function span(ms) {
  const total = Math.abs(ms) / 1000;
  if (total < 90) return `${Math.round(total)} s`;
  if (total < 90 * 60) return `${Math.round(total / 60)} min`;
  if (total < 48 * 3600) return `${Number((total / 3600).toFixed(1))} h`;
  return plural(Math.round(total / 86400), 'day');
}

// Ages are taken from the gateway's clock, which may be far from the browser's.
let gatewayAhead = 0;
export const setGatewayTime = (time) => { gatewayAhead = new Date(time) - Date.now(); };
export const now = () => Date.now() + gatewayAhead;

export function ago(time) {
  const age = now() - new Date(time);
  if (Math.abs(age) < 2000) return 'just now';
  return age > 0 ? `${span(age)} ago` : `in ${span(age)}`;
}

export const minute = (time) => hours.format(new Date(time));
export const second = (time) => seconds.format(new Date(time));
export const day = (time) => days.format(new Date(time));

// moment gives the date too, unless it is today's.
export function moment(time) {
  const then = new Date(time);
  const today = new Date();
  if (then.toDateString() === today.toDateString()) return second(then);
  return `${then.getFullYear() === today.getFullYear() ? day(then) : years.format(then)} ${second(then)}`;
}

export const words = (name) => name[0].toUpperCase() + name.slice(1).replaceAll('_', ' ');

// sentence capitalises only a plain first word: an id or a field's name must keep its spelling.
export function sentence(text) {
  const start = /^(?!weir )[a-z]+ /.test(text) ? text[0].toUpperCase() + text.slice(1) : text;
  return /[.?!]$/.test(start) ? start : `${start}.`;
}
