// The chart of keys' values, with limit lines that a pointer or the arrow keys can move.
import { h, s, render } from './dom.js';
import { moment, number } from './format.js';
import { extent, linear, padded, roundStep, tidy, timeTicks, valueTicks } from './scale.js';

const TOP = 12;
const BOTTOM = 24;
const RIGHT = 10;
const DIGIT_WIDTH = 7.2;
const LABEL_HEIGHT = 14;
const MOST_LABELS = 8;
const SHORTEST_SPAN_MS = 60000;
const ARROW_STEPS = { ArrowUp: 1, ArrowRight: 1, ArrowDown: -1, ArrowLeft: -1, PageUp: 10, PageDown: -10 };

const line = (points, x, y) => points.map(([t, v], i) => `${i ? 'L' : 'M'}${x(t).toFixed(1)} ${y(v).toFixed(1)}`).join('');
const allPoints = (trace) => [...trace.points, ...trace.running];

// Chart draws traces, {key, points, running, lead, over} with points as [time, value], and
// limits, {name, value, saved}. It calls onMove(name, value) as a limit is moved.
export class Chart {
  #svg = s('svg', { role: 'group', 'aria-label': 'Recent values and their limits' });
  #tip = h('div', { class: 'tip', hidden: true });
  #traces = [];
  #limits = [];
  #onMove;
  #dragged = null;
  #frame = null;
  element = h('div', { class: 'chart' }, this.#svg, this.#tip);

  constructor(onMove) {
    this.#onMove = onMove;
    new ResizeObserver(() => this.#draw()).observe(this.element);
    this.#svg.addEventListener('pointermove', (event) => (this.#dragged ? this.#drag(event) : this.#point(event)));
    // A finger cannot hover, so a tap names a value, until the next touch.
    this.#svg.addEventListener('pointerdown', (event) => this.#dragged || this.#point(event));
    this.#svg.addEventListener('pointerleave', (event) => { this.#tip.hidden ||= event.pointerType !== 'touch'; });
    this.#svg.addEventListener('pointercancel', () => { this.#tip.hidden = true; });
    this.#svg.addEventListener('lostpointercapture', () => { this.#dragged = null; this.#draw(); });
    // A finger on a limit moves the limit; anywhere else it scrolls the page.
    this.#svg.addEventListener('touchstart', (event) => this.#dragged && event.preventDefault(), { passive: false });
  }

  show(traces, limits) {
    this.#traces = traces.filter((trace) => allPoints(trace).length);
    this.#limits = limits;
    this.#draw();
  }

  #measure(width, height) {
    const points = this.#traces.flatMap(allPoints);
    const levels = [...points.map(([, v]) => v), ...this.#limits.flatMap((l) => [l.value, l.saved ?? l.value])];
    const values = padded(levels.length ? extent(levels) : [0, 1], 0.15);
    const [first, last] = points.length ? extent(points.map(([t]) => t)) : [0, 0];
    const times = [Math.min(first, last - SHORTEST_SPAN_MS), last];
    const ticks = valueTicks(values, height / 45);
    const left = 12 + DIGIT_WIDTH * Math.max(...ticks.map((tick) => String(tick).length), 2);
    const [right, bottom] = [width - RIGHT, height - BOTTOM];
    return {
      left, right, bottom, ticks, times, values,
      x: linear(times, [left, right - 6]),
      y: linear(values, [bottom, TOP]),
      step: roundStep((values[1] - values[0]) / 120),
    };
  }

  #draw() {
    const { clientWidth, clientHeight } = this.element;
    if (!clientWidth) return;
    // The axes hold still under a drag, or the line would run away from the pointer.
    if (!this.#dragged) this.#frame = this.#measure(clientWidth, clientHeight);
    const frame = this.#frame;
    const weight = (trace) => 2 * Boolean(trace.lead) + Boolean(trace.over);
    const traces = [...this.#traces].sort((a, b) => weight(a) - weight(b));
    render(this.#svg,
      s('g', { 'aria-hidden': 'true' }, this.#axes(frame), this.#limits.map((limit) => shade(limit, frame))),
      s('g', { 'aria-hidden': 'true' }, traces.map((trace) => drawTrace(trace, frame)), labels(traces, frame)),
      s('g', {}, this.#limits.map((limit) => this.#handle(limit, frame))));
  }

  #axes({ left, right, bottom, ticks, times, x, y }) {
    const across = ticks.map((tick) => [
      s('line', { class: 'grid', x1: left, x2: right, y1: y(tick), y2: y(tick) }),
      s('text', { x: left - 8, y: y(tick) + 4, 'text-anchor': 'end' }, tick)]);
    if (!this.#traces.length) {
      return [across, s('text', { x: (left + right) / 2, y: bottom + 16, 'text-anchor': 'middle' }, 'No values yet')];
    }
    return [across, timeTicks(times, (right - left) / 85)
      .filter(({ time }) => x(time) < right - 18)
      .map(({ time, label }) => s('text', { x: x(time), y: bottom + 18, 'text-anchor': 'middle' }, label))];
  }

  #handle({ name, value }, { left, right, values, y, step }) {
    const text = `↕ ${name} ${value}`;
    const width = 14 + DIGIT_WIDTH * text.length;
    return s('g', {
      class: 'limit', 'data-key': name, transform: `translate(0 ${y(value)})`, tabindex: 0,
      role: 'slider', 'aria-label': `Alarm ${name}`, 'aria-orientation': 'vertical',
      'aria-valuenow': value, 'aria-valuemin': values[0], 'aria-valuemax': values[1],
      onpointerdown: (event) => {
        this.#dragged = { name, grabbedAt: this.#position(event)[1] - y(value) };
        this.#tip.hidden = true;
        this.#svg.setPointerCapture(event.pointerId);
      },
      onkeydown: (event) => {
        if (!ARROW_STEPS[event.key]) return;
        event.preventDefault();
        this.#onMove(name, tidy(value + ARROW_STEPS[event.key] * step));
      },
    },
    s('rect', { class: 'reach', x: left, y: -14, width: right - left, height: 28 }),
    s('line', { x1: left, x2: right }),
    s('rect', { class: 'grip', x: left + 4, y: -11, width, height: 22, rx: 11 }),
    s('text', { x: left + 4 + width / 2, y: 4, 'text-anchor': 'middle' }, text));
  }

  #position(event) {
    const box = this.#svg.getBoundingClientRect();
    return [event.clientX - box.left, event.clientY - box.top];
  }

  #drag(event) {
    const { y, step, bottom } = this.#frame;
    const pixel = Math.min(Math.max(this.#position(event)[1] - this.#dragged.grabbedAt, TOP), bottom);
    this.#onMove(this.#dragged.name, tidy(Math.round(y.invert(pixel) / step) * step));
  }

  // point names the value nearest to the pointer.
  #point(event) {
    const { x, y, right } = this.#frame;
    const [px, py] = this.#position(event);
    let nearest = { distance: 40 };
    for (const trace of this.#traces) {
      for (const point of allPoints(trace)) {
        const distance = Math.hypot(x(point[0]) - px, y(point[1]) - py);
        if (distance < nearest.distance) nearest = { distance, trace, point };
      }
    }
    const { trace, point } = nearest;
    this.#tip.hidden = !trace;
    if (!trace) return;
    render(this.#tip, h('strong', {}, `${trace.key} ${number(point[1])}`),
      trace.running.includes(point) ? ' so far' : ` at ${moment(point[0])}`);
    this.#tip.style.left = `${Math.max(Math.min(x(point[0]) - 40, right - this.#tip.offsetWidth), 0)}px`;
    this.#tip.style.top = `${y(point[1]) - 36}px`;
  }
}

function shade({ name, value, saved }, { left, right, bottom, y }) {
  const [from, to] = name === 'above' ? [TOP, y(value)] : [y(value), bottom];
  return [
    s('rect', { class: 'beyond', x: left, y: from, width: right - left, height: Math.max(to - from, 0) }),
    saved !== undefined && saved !== value && s('line', { class: 'saved', x1: left, x2: right, y1: y(saved), y2: y(saved) })];
}

const traceClass = ({ lead, over }) => `trace${lead ? ' lead' : ''}${over && !lead ? ' over' : ''}`;

function drawTrace(trace, { x, y }) {
  const { points, running } = trace;
  const dot = ([t, v], open) => s('circle', { class: open && 'running', cx: x(t), cy: y(v), r: open ? 3.5 : 2.2 });
  return s('g', { class: traceClass(trace) },
    s('path', { d: line(points, x, y) }),
    s('path', { class: 'running', d: line([...points.slice(-1), ...running], x, y) }),
    (points.length < 12 ? points : points.slice(-1)).map((point) => dot(point, false)),
    running.map((point) => dot(point, true)));
}

// labels names the traces that stand out, or all of a few, as far as they fit.
function labels(traces, { x, y, left }) {
  const placed = [];
  for (const trace of [...traces].reverse()) {
    const [t, v] = allPoints(trace).at(-1);
    const wanted = trace.key && traces.length > 1 && (trace.lead || trace.over || traces.length <= MOST_LABELS);
    if (wanted && placed.length < MOST_LABELS && placed.every((other) => Math.abs(other.y - y(v)) > LABEL_HEIGHT)) {
      placed.push({ trace, x: x(t), y: y(v) });
    }
  }
  const short = (key) => (key.length > 24 ? `${key.slice(0, 23)}…` : key);
  return placed.map((label) => s('g', { class: traceClass(label.trace) },
    s('text', { x: label.x - 6, y: label.y - 6, 'text-anchor': label.x > left + 150 ? 'end' : 'start' }, short(label.trace.key))));
}

// sparkline is a trace in the space of a word.
export function sparkline(trace) {
  const points = allPoints(trace);
  if (points.length < 2) return null;
  const x = linear(padded(extent(points.map(([t]) => t)), 0.01), [0, 100]);
  const y = linear(padded(extent(points.map(([, v]) => v)), 0.1), [20, 0]);
  return s('svg', { class: `spark ${traceClass(trace)}`, viewBox: '0 0 100 20', preserveAspectRatio: 'none', 'aria-hidden': 'true' },
    s('path', { d: line(points, x, y) }));
}
