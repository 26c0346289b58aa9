#!/bin/sh
# The package neither enables nor starts the service: many want only ralph run.
set -e
[ "$1" = configure ] || exit 0
if command -v systemd-sysusers >/dev/null; then
  systemd-sysusers ralph.conf
fi
if [ -d /run/systemd/system ]; then
  systemctl daemon-reload
  systemctl try-restart ralph.service
fi
