# The rule that weir run starts with when it has no configuration file.
rules:
  - id: overheat
    key: [sensorId]
    window: 5m
    out_of_order: 10s
    allowed_lateness: 2s
    value: avg(temperature)
    above: 30
