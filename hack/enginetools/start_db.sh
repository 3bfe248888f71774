#!/bin/bash
# Behaves as the script of this name in the service's image: the port opens twice, and a second run fails.
set -eu
export PATH=/usr/lib/postgresql/17/bin:$PATH PGDATA=/tmp/postgres/data PGHOST=localhost

pg_ctl start --wait --timeout=600 --options='-k /tmp'
createuser --superuser admin
createdb installer
pg_ctl stop --wait --timeout=600
exec postgres -k /tmp
