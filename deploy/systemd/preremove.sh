#!/bin/sh
# /var/lib/ralph stays: it holds the App's credentials and every run.
set -e
if [ "$1" = remove ] && [ -d /run/systemd/system ]; then
  systemctl disable --now ralph.service
fi
