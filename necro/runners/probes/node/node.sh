#!/bin/sh
# Stands first on PATH as `node`, so that a script which sets its own NODE_OPTIONS keeps the probe.
case "$NODE_OPTIONS" in
  *"$NECRO_NODE_PRELOAD"*) ;;
  *) export NODE_OPTIONS="$NODE_OPTIONS $NECRO_NODE_PRELOAD" ;;
esac

# Leave PATH, or a version manager that looks for the next `node` would come back here.
rest=$PATH: kept=
while [ -n "$rest" ]; do
  folder=${rest%%:*} rest=${rest#*:}
  [ "$folder/node" -ef "$0" ] || kept=$kept$folder:
done
PATH=${kept%:}
exec node "$@"
