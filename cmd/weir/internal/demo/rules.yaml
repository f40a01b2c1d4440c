# One rule of each kind, with times short enough to watch.
rules:
  - id: overheat
    name: Room too warm
    from: sensors/#
    key: [sensorId]
    window: 5s
    out_of_order: 1s
    allowed_lateness: 2s
    value: avg(temperature)
    above: 30
    repeat: 1m
    overrides:
      freezer-1: {above: -15}
      freezer-2: {above: -15}

  - id: boiler
    name: Boiler too hot
    from: tele/{device}/SENSOR
    key: [device]
    value: Temperature
    above: 90
    clear_margin: 2
    severity: critical

  - id: offline
    name: Sensor silent
    from: sensors/#
    key: [sensorId]
    silent_for: 10s

  - id: brute-force
    name: Failed logins, then a success
    key: [src_ip, hostname]
    time: create_time
    out_of_order: 1s
    where: src_ip not in list("trusted")
    within: 60s
    pattern:
      - {name: A, from: logins/failed, where: login_type == 1, times: 2+}
      - {name: B, from: logins/passed, where: login_type == 2, times: 1+}
    select: {source_ids: all(id), first_user: A.user}
    severity: critical
    labels: {category: network}

lists:
  trusted: [192.0.2.7, 198.51.100.0/24]
