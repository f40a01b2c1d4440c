# The Debian package. dist.sh sets VERSION, ARCH and STAGE.
name: weir
version: ${VERSION}
version_schema: none
arch: ${ARCH}
platform: linux
section: net
priority: optional
maintainer: The weir project
description: |-
  Alerting on sensor readings, for IoT gateways
  weir takes readings over MQTT or Kafka, runs window, pattern, reading and
  silence rules on them, and forwards the alerts upstream.
depends: [passwd]
recommends: [ca-certificates]
contents:
  - {src: "${STAGE}/weir", dst: /usr/bin/weir, expand: true, file_info: {mode: 0755}}
  - {src: firmware-notes/weir.yaml, dst: /etc/weir/weir.yaml, type: config|noreplace, file_info: {mode: 0644}}
  - {src: firmware-notes/weir.service, dst: /lib/systemd/system/weir.service, file_info: {mode: 0644}}
  - {src: "${STAGE}/THIRD-PARTY-NOTICES", dst: /usr/share/doc/weir/THIRD-PARTY-NOTICES, expand: true, file_info: {mode: 0644}}
  - {src: firmware-notes/mosquitto.conf, dst: /usr/share/doc/weir/examples/mosquitto.conf, file_info: {mode: 0644}}
scripts:
  postinstall: firmware-notes/packaging/postinst
  preremove: firmware-notes/packaging/prerm
  postremove: firmware-notes/packaging/postrm
