# weir's configuration. After a change:
#
#   sudo -u weir weir check --config /etc/weir/weir.yaml
#   sudo systemctl restart weir
#
# Rules are not kept here. Add them on the page, or with:
#
#   sudo -u weir weir rules apply rules.yaml --config /etc/weir/weir.yaml

# The name in this gateway's alerts. The default is the host name.
# gateway: gw-17

# Rules, open windows and alerts not yet delivered. It must outlast a reboot.
data: /var/lib/weir

# The page and the API. Log in as admin; the first start logs the password once.
web:
  listen: "127.0.0.1:8080"
  # tls: {cert: /etc/weir/web.pem, key: /etc/weir/web.key}

# The built-in MQTT broker. To let devices on the network publish, listen on
# 0.0.0.0:1883 and add users. If Mosquitto has this port already, remove this
# section and name Mosquitto under inputs.
broker:
  listen: "127.0.0.1:1883"
  # users:
  #   - {username: sensors, password_file: /etc/weir/sensors.password}

# Other brokers to take readings from.
# inputs:
#   - mqtt:
#       url: "tcp://127.0.0.1:1883"
#       topics: ["sensors/#"]
#   - kafka:
#       brokers: ["kafka.example.com:9092"]
#       topics: [readings]

# Where alerts go. With no outputs they go to standard output, and so to the journal.
# outputs:
#   - kafka:
#       brokers: ["kafka.example.com:9093"]
#       topic: alerts
#       late_topic: late
#       status_topic: gateways
#       sasl: {mechanism: scram-sha-512, username: gw-17, password_file: /etc/weir/kafka.password}
#       tls: {ca: /etc/weir/ca.pem}
#   - mqtt: {url: "tcp://127.0.0.1:1883", topic: "alerts/{rule}"}
#   - webhook: {url: "https://hooks.example.com/alerts"}

# Rules and settings from a central MySQL. The account needs only SELECT.
# central:
#   dsn: "weir@tcp(db.example.com:3306)/alerting"
#   password_file: /etc/weir/mysql.password
#   every: 2s
