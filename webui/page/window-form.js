// The form for a new window rule. It offers the topics and fields that have been seen.
import { h, render } from './dom.js';
import { field } from './parts.js';

const AGGREGATES = { avg: 'Average', max: 'Highest', min: 'Lowest', sum: 'Sum', count: 'Count', last: 'Last', stddev: 'Standard deviation' };

// filtersFor offers a wildcard for each family of topics, and then the topics themselves.
function filtersFor(topics) {
  const families = topics.filter((topic) => topic.includes('/')).map((topic) => `${topic.split('/')[0]}/#`);
  return [...new Set([...families, ...topics])];
}

export function windowForm() {
  const input = (name, attributes) => h('input', { name, spellcheck: 'false', autocapitalize: 'off', ...attributes });
  const select = (name, options) => h('select', { name }, Object.entries(options).map(([value, text]) => h('option', { value }, text)));
  const [topics, fields] = [h('datalist', { id: 'seen-topics' }), h('datalist', { id: 'seen-fields' })];
  const inputs = {
    id: input('id', { required: true, placeholder: 'too-warm' }),
    from: input('from', { list: topics.id, placeholder: 'every topic' }),
    key: input('key', { list: fields.id }),
    aggregate: select('aggregate', AGGREGATES),
    value: input('value', { list: fields.id, required: true }),
    window: input('window', { required: true, value: '5m' }),
    above: input('above'),
    below: input('below'),
    time: input('time', { list: fields.id, placeholder: 'timestamp' }),
    severity: select('severity', { warning: 'Warning', critical: 'Critical', info: 'Info' }),
  };

  return {
    element: h('div', { class: 'fields' },
      field('Id', inputs.id, 'Names the rule in its alerts.'),
      field('Topic', inputs.from, 'An MQTT filter or a Kafka topic.'),
      field('Key', inputs.key, 'The field that tells one sensor from another.'),
      field('Time', inputs.time, "The field with each reading's time."),
      field('Take the', inputs.aggregate), field('Of the field', inputs.value),
      field('Over a window of', inputs.window, 'Such as 30s, 5m or 1h.'), field('Severity', inputs.severity),
      field('Alarm above', inputs.above, 'Set either limit, or both.'), field('Alarm below', inputs.below),
      topics, fields),

    rule() {
      const { aggregate, value, ...rest } = Object.fromEntries(Object.entries(inputs).map(([name, { value: text }]) => [name, text.trim() || undefined]));
      return { ...rest, value: `${aggregate}(${value ?? ''})` };
    },

    offer(seen) {
      const examples = new Map(seen.topics.flatMap((topic) => topic.fields.map(({ path, example }) => [path, example])));
      // An example that kept changing would close the list while someone is reading it.
      const known = new Map([...fields.options].map((option) => [option.value, option.label]));
      render(topics, filtersFor(seen.topics.map(({ topic }) => topic)).map((value) => h('option', { value, 'data-key': value })));
      render(fields, [...examples].map(([value, example]) => h('option', { value, label: known.get(value) ?? `${value}, such as ${example}`, 'data-key': value })));
    },
  };
}
