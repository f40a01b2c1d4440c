openapi: 3.1.0
info:
  title: weir
  version: "1"
  description: The HTTP API of one gateway. docs/api.md explains it, with examples. Answers may gain fields.
servers:
  - url: http://127.0.0.1:8080
security:
  - basic: []

paths:
  /healthz:
    get:
      summary: Answers once weir is running
      security: []
      responses:
        "200": {description: Running, content: {text/plain: {}}}
  /metrics:
    get:
      summary: Prometheus metrics
      responses:
        "200": {description: The metrics, content: {text/plain: {}}}
        default: &refused {$ref: "#/components/responses/Refused"}
  /api/login:
    post:
      summary: Start a session for the page, in a cookie
      security: []
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object, required: [password], properties: {password: {type: string}}}
      responses: &done
        "204": {description: Done}
        default: *refused
  /api/logout:
    post:
      summary: End the session
      security: []
      responses: *done

  /api/status:
    get:
      summary: Inputs, outputs, sync, disk and what is wrong now
      responses:
        "200":
          description: The gateway's condition
          content: {application/json: {schema: {$ref: "#/components/schemas/Status"}}}
        default: *refused
  /api/seen:
    get:
      summary: A sample of the topics and fields that have arrived
      responses:
        "200":
          description: The sample
          content: {application/json: {schema: {$ref: "#/components/schemas/Seen"}}}
        default: *refused
  /api/set-aside:
    get:
      summary: What was set aside since weir started, with samples
      parameters:
        - {name: rule, in: query, description: Only this rule's and what no rule saw, schema: {type: string}}
        - &limit {name: limit, in: query, schema: {type: integer, minimum: 0, maximum: 10000, default: 1000}}
      responses:
        "200":
          description: One count for each rule and reason
          headers: &total {X-Total-Count: {description: The length of the whole list, schema: {type: integer}}}
          content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/SetAside"}}}}
        default: *refused

  /api/alarms:
    get:
      summary: Active alarms; those that nobody has seen come first, then the more severe, then the newer
      parameters: [*limit]
      responses:
        "200":
          description: The alarms
          headers: *total
          content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Alarm"}}}}
        default: *refused
  /api/alarms/{action}:
    post:
      summary: Act on an alarm or a key
      parameters:
        - {name: action, in: path, required: true, schema: {enum: [acknowledge, shelve, unshelve, forget]}}
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Action"}}}
      responses: *done
  /api/alerts:
    get:
      summary: Recent alerts, newest first
      parameters:
        - {name: rule, in: query, schema: {type: string}}
        - {name: key, in: query, description: Needs rule, schema: {type: string}}
        - *limit
      responses:
        "200":
          description: The alerts, as the outputs get them
          content: {application/json: {schema: {type: array, items: {type: object, required: [id, alarm, rule, status, at]}}}}
        default: *refused

  /api/rules:
    get:
      summary: Rules with their effective settings, by id
      parameters:
        - {name: search, in: query, description: Part of an id or name, schema: {type: string}}
        - {name: offset, in: query, schema: {type: integer, minimum: 0}}
        - {name: limit, in: query, schema: {type: integer, minimum: 0}}
      responses:
        "200":
          description: The rules
          headers: *total
          content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Rule"}}}}
        default: *refused
    post:
      summary: Create a rule, unless its id is taken
      requestBody: &definition
        required: true
        description: One rule, as in a rules file
        content: {application/json: {schema: {type: object}}, application/yaml: {}}
      responses: &rule
        "200":
          description: The rule as it stands
          headers: &version {ETag: {description: The version for If-Match, schema: {type: string}}}
          content: {application/json: {schema: {$ref: "#/components/schemas/Rule"}}}
        default: *refused
  /api/check:
    post:
      summary: Validate a rule without storing it
      requestBody: *definition
      responses:
        "200": {description: The rule in canonical YAML, content: {application/yaml: {}}}
        default: *refused
  /api/rules/{id}:
    parameters: &id
      - {name: id, in: path, required: true, schema: {type: string}}
    get:
      summary: One rule
      responses: *rule
    put:
      summary: Create or replace a rule
      parameters:
        - &ifMatch {name: If-Match, in: header, description: Refuse with 412 unless this is still the version, schema: {type: string}}
        - &ifNoneMatch {name: If-None-Match, in: header, description: Refuse with 412 if it exists, schema: {const: "*"}}
      requestBody: *definition
      responses: *rule
    delete:
      summary: Delete a rule, and resolve its alarms
      parameters: [*ifMatch]
      responses: *done
  /api/rules/{id}/yaml:
    parameters: *id
    get:
      summary: A rule's definition
      responses:
        "200": {description: The definition, headers: *version, content: {application/yaml: {}}}
        default: *refused
  /api/rules/{id}/settings:
    parameters: *id
    patch:
      summary: Tweak settings, all or none
      parameters:
        - &key {name: key, in: query, description: One key in place of the whole rule, schema: {type: string}}
        - {name: for, in: query, description: How long the values last, schema: {type: string, examples: [2h]}}
        - *ifMatch
      requestBody: &settings
        required: true
        description: Values by the name of a setting or param; null reverts one
        content:
          application/json:
            schema: {type: object, minProperties: 1, examples: [{above: 28, window: 1m}]}
      responses: *rule
  /api/rules/{id}/preview:
    parameters: *id
    post:
      summary: Count the alerts that other limits would have raised over the kept history
      parameters: [*key]
      requestBody: *settings
      responses:
        "200":
          description: The counts
          content: {application/json: {schema: {$ref: "#/components/schemas/Preview"}}}
        default: *refused
  /api/rules/{id}/keys:
    parameters: *id
    get:
      summary: A rule's keys; those with an alarm come first
      parameters:
        - {name: search, in: query, description: Part of a key, schema: {type: string}}
        - {name: offset, in: query, schema: {type: integer, minimum: 0, maximum: 10000}}
        - {name: limit, in: query, schema: {type: integer, minimum: 0, maximum: 1000, default: 100}}
        - &points {name: points, in: query, description: The most values to return for a key, schema: {type: integer, minimum: 0, maximum: 2000, default: 0}}
        - &span {name: span, in: query, description: How far back from a key's last reading, schema: {type: string, examples: [2h]}}
      responses:
        "200":
          description: The keys
          headers: *total
          content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Key"}}}}
        default: *refused
  /api/rules/{id}/key:
    parameters: *id
    get:
      summary: All that explains why one key did or did not fire
      parameters:
        - {name: key, in: query, description: Absent for a rule with no key fields, schema: {type: string}}
        - *points
        - *span
      responses:
        "200":
          description: The key
          content: {application/json: {schema: {$ref: "#/components/schemas/Key"}}}
        default: *refused
  /api/rules/{id}/history.csv:
    parameters: *id
    get:
      summary: The kept values
      parameters: [*key]
      responses:
        "200": {description: "Rows of key, start, end, value and count", content: {text/csv: {}}}
        default: *refused
  /api/changes:
    get:
      summary: Changes to rules, settings and lists, newest first
      parameters:
        - {name: name, in: query, description: A rule's id or a list's name, schema: {type: string}}
        - *limit
      responses:
        "200":
          description: The changes
          content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Change"}}}}
        default: *refused

  /api/lists:
    get:
      summary: The lists, without their entries
      responses:
        "200":
          description: The lists
          content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/List"}}}}
        default: *refused
  /api/lists/{name}:
    parameters:
      - {name: name, in: path, required: true, schema: {type: string}}
    get:
      summary: One list
      responses: &list
        "200":
          description: The list with its entries
          headers: *version
          content: {application/json: {schema: {$ref: "#/components/schemas/List"}}}
        default: *refused
    put:
      summary: Create or replace a list
      parameters: [*ifMatch, *ifNoneMatch]
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object, required: [entries], properties: {entries: &texts {type: array, items: {type: string}}}}
      responses: *list
    delete:
      summary: Delete a list that no rule uses
      parameters: [*ifMatch]
      responses: *done

components:
  securitySchemes:
    basic: {type: http, scheme: basic, description: The user is admin.}
  responses:
    Refused:
      description: Nothing was changed
      content: {application/json: {schema: {$ref: "#/components/schemas/Refusal"}}}
  schemas:
    Refusal:
      type: object
      required: [error]
      properties:
        error: &text {type: string}
        mistakes:
          type: array
          items:
            type: object
            required: [message]
            properties: {file: *text, line: &count {type: integer}, column: *count, message: *text, remedy: *text}

    Status:
      type: object
      required: [gateway, version, time, uptime, messages, alerts, rules, keys, alarms, problems, inputs, outputs, sync, disk, set_aside]
      properties:
        gateway: *text
        version: *text
        time: &time {type: string, format: date-time}
        uptime: &seconds {type: number, description: Seconds}
        messages: *count
        alerts: *count
        rules: *count
        keys: *count
        alarms: *count
        problems:
          type: array
          items:
            type: object
            required: [code, message]
            properties: {code: *text, subject: *text, message: *text, remedy: *text}
        inputs:
          type: array
          items:
            type: object
            properties:
              name: *text
              kind: *text
              address: *text
              up: &flag {type: boolean}
              caught_up: *flag
              backlog: *count
              topics: {type: [array, "null"], items: *text}
        outputs:
          type: array
          items:
            type: object
            properties:
              name: *text
              kind: *text
              up: *flag
              error: *text
              backlog: *count
              late_backlog: *count
              results_backlog: *count
              oldest_unsent_seconds: *seconds
              sent: *count
              parked: *count
        sync:
          type: [object, "null"]
          description: Null without a central database
          properties: {server: *text, connected: *flag, last_sync: *time, last_change: *time, error: *text}
        disk:
          type: object
          properties:
            durable: *flag
            error: *text
            free_bytes: *count
            total_bytes: *count
            checkpoint_bytes: *count
            log_bytes: *count
            outbox_bytes: *count
            outbox_limit: *count
            commits: *count
            checkpoints: *count
            written_bytes: *count
            dropped_alerts: *count
            dropped_late: *count
            dropped_results: *count
        set_aside: {type: array, description: Each with only its newest sample, items: {$ref: "#/components/schemas/SetAside"}}
    SetAside:
      type: object
      required: [reason, count, first, last, samples]
      properties:
        rule: *text
        reason: *text
        count: *count
        first: *time
        last: *time
        samples:
          type: array
          items:
            type: object
            properties: {at: *time, key: *text, detail: *text, topic: *text, payload: *text}
    Seen:
      type: object
      required: [topics, rules]
      properties:
        topics:
          type: array
          items:
            type: object
            properties:
              topic: *text
              last: *time
              fields: {type: array, items: {type: object, properties: {path: *text, example: *text}}}
        rules:
          type: array
          items:
            type: object
            properties: {rule: *text, missing: *texts, fields: *texts, bad_times: *count, bad_time: *text}

    Alarm:
      type: object
      required: [alarm, rule, kind, severity, key, key_text, since, start, end, message, acknowledged]
      properties:
        alarm: *text
        rule: *text
        name: *text
        kind: &kind {enum: [window, pattern, reading, silence]}
        severity: {enum: [info, warning, critical]}
        key: {type: object, additionalProperties: *text}
        key_text: {type: string, description: The key as settings and actions name it}
        since: *time
        start: *time
        end: *time
        value: &number {type: number}
        above: *number
        below: *number
        message: *text
        acknowledged: *flag
        shelved_until: *time
        by: *text
        note: *text
    Action:
      type: object
      description: Names an active alarm, or else a rule and key. A shelf needs for or until.
      properties: {alarm: *text, rule: *text, key: *text, by: *text, note: *text, for: *text, until: *time}

    Rule:
      type: object
      required: [id, kind, origin, version, definition, settings, effective, state]
      properties:
        id: *text
        kind: *kind
        origin: &owner {enum: [local, central]}
        version: *count
        definition: {type: object, description: The rule as it was written}
        effective: {type: object, description: The whole rule's settings by name, additionalProperties: {type: [number, string, boolean]}}
        settings:
          type: array
          description: Every setting of the whole rule, and then those of single keys
          items:
            type: object
            required: [name, value, origin]
            properties:
              rule: *text
              key: *text
              name: *text
              value: {type: string, description: Empty for a limit that is not set}
              origin: {enum: [default, definition, central, local]}
              under: {type: string, description: What reverting would bring back}
              expires: *time
        state:
          type: object
          properties: {id: *text, keys: *count, alarms: *count, readings: *count, bytes: *count, finishing: *count}
    Preview:
      type: object
      required: [keys, values, current, proposed]
      properties:
        keys: *count
        values: *count
        from: *time
        to: *time
        current: &outcome {type: object, properties: {alerts: *count, episodes: *count, keys: *count}}
        proposed: *outcome
    Key:
      type: object
      required: [key, skew, quiet, points]
      properties:
        key: *text
        last: *time
        arrived: *time
        skew: {type: number, description: Seconds by which the last reading's time was ahead of its arrival}
        quiet: *seconds
        value: *number
        input: *text
        alarm: {$ref: "#/components/schemas/Alarm"}
        shelved_until: *time
        clock: *time
        turning: *time
        held: *time
        late_in_a_row: *count
        windows:
          type: array
          description: The open windows, newest first, with the limits that they opened under
          items:
            type: object
            properties: {start: *time, end: *time, value: *number, count: *count, above: *number, below: *number, fired: *flag}
        pattern:
          type: object
          properties:
            waiting: *count
            held: *count
            partials:
              type: array
              items:
                type: object
                properties: {step: *text, counts: {type: object, additionalProperties: *count}, start: *time, deadline: *time}
        points:
          type: array
          description: Pairs of Unix milliseconds and a value. Thinning keeps the peaks.
          items: {type: array, items: *number, minItems: 2, maxItems: 2}
    Change:
      type: object
      required: [id, at, origin, action]
      properties:
        id: *count
        at: *time
        origin: *text
        by: *text
        action: *text
        rule: *text
        list: *text
        key: *text
        setting: *text
        old: *text
        new: *text
        detail: *text
    List:
      type: object
      required: [name, origin, version, size]
      properties: {name: *text, origin: *owner, version: *count, size: *count, entries: *texts}
