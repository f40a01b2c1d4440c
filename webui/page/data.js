// What has been arriving, and what was set aside and why.
import { get } from './api.js';
import { h, render } from './dom.js';
import { count, moment, plural } from './format.js';
import { age, card, chips, facts, hint, note, rows, stack } from './parts.js';

const MOST_COUNTS = 100;
const TOPICS_NAMED = 3;
const REASONS = {
  late: 'Came too late', far_ahead: 'Stamped far in the future', no_key: 'Had no key', no_value: 'Had no value',
  not_a_number: 'Had text for a number',
  no_rule: 'No rule reads the topic', bad_payload: 'Could not be read', too_large: 'Too large', retained: 'Old retained message',
  redelivery: 'Already counted', own_alert: "This gateway's own alert", evicted: 'Gave way to a limit', suppressed: 'Alert held back',
};

const sample = (entry) => h('div', {},
  hint([moment(entry.at), entry.key, entry.topic, entry.detail].filter(Boolean).join(' · ')),
  entry.payload && h('pre', {}, entry.payload));

const asideRow = (entry) => h('li', { 'data-key': `${entry.rule} ${entry.reason}` }, h('details', {},
  h('summary', {}, h('strong', {}, REASONS[entry.reason] ?? entry.reason), ` × ${count(entry.count)}`,
    h('span', { class: 'hint' }, entry.rule && ` · ${entry.rule}`, ' · ', age(entry.last))),
  stack([...entry.samples].reverse().map(sample))));

// setAsideCard lists what one rule set aside, or all of them. With a key, other keys' samples are left out.
export async function setAsideCard(rule, key) {
  const counts = (await get('api/set-aside', { rule, limit: MOST_COUNTS }))
    .map((entry) => ({ ...entry, samples: entry.samples.filter((found) => !key || !found.key || found.key === key) }))
    .filter((entry) => entry.samples.length);
  return card('Set aside', rows(counts.map(asideRow), key ? 'No recent sample concerns this key.' : 'Nothing has been set aside since weir started.'),
    key && counts.length > 0 && hint('Counts are for all keys'));
}

// fitNotes flags the fields that a rule names and no reading has carried, beside those that were seen.
export function fitNotes(seen, id) {
  const fit = seen.rules.find((entry) => entry.rule === id);
  return fit && [
    fit.missing && note('warning', facts([
      ['No reading has carried', chips(fit.missing, 'critical')], ['Fields seen instead', chips(fit.fields ?? [], 'neutral')]])),
    fit.bad_times > 0 && note('warning', `${plural(fit.bad_times, 'timestamp')} could not be used, such as `, h('code', {}, fit.bad_time), '.')];
}

// byShape gathers the topics that carry the same fields, as a fleet's do.
function byShape(topics) {
  const groups = new Map();
  for (const topic of topics) {
    const shape = JSON.stringify(topic.fields.map((found) => found.path).sort());
    if (!groups.get(shape)?.push(topic)) groups.set(shape, [topic]);
  }
  return [...groups];
}

const topicRow = ([shape, topics]) => h('li', { class: 'stack', 'data-key': shape },
  h('p', {}, h('strong', {}, topics.slice(0, TOPICS_NAMED).map(({ topic }) => topic).join(', ')),
    topics.length > TOPICS_NAMED && ` and ${topics.length - TOPICS_NAMED} more like them`,
    h('span', { class: 'hint' }, ' · sampled ', age(topics.map(({ last }) => last).sort().at(-1)))),
  facts(topics[0].fields.map(({ path, example }) => [h('code', {}, path), h('code', {}, example)])));

export function dataView() {
  const content = h('div', { class: 'halves' });
  async function update() {
    const [seen, setAside] = await Promise.all([get('api/seen'), setAsideCard()]);
    render(content, card('Topics and fields', rows(byShape(seen.topics).map(topicRow), 'No message has arrived yet.'),
      seen.topics.length > 0 && hint('From a sample of messages')), setAside);
  }
  return { title: 'Data', section: 'data', update, nodes: [h('h1', {}, 'Data'), content] };
}
