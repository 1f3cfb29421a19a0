#!/bin/sh
# Stands first on PATH as `node`, so that a script which sets its own NODE_OPTIONS keeps the probe.
case "$NODE_OPTIONS" in
  *"$NECRO_NODE_PRELOAD"*) ;;
  *) export NODE_OPTIONS="$NODE_OPTIONS $NECRO_NODE_PRELOAD" ;;
esac

# macOS removes the library paths as it starts /bin/sh.
eval "$NECRO_DYLD"

# Leave PATH, or a version manager that looks for the next `node` would come back here.
rest=$PATH: kept=
while [ -n "$rest" ]; do
  folder=${rest%%:*} rest=${rest#*:}
  [ "$folder/node" -ef "$0" ] || kept=$kept$folder:
done
PATH=${kept%:}

# `node --watch` loads no probe and never ends, so drop the flag from among Node's own options.
if [ -z "$NECRO_NODE_INSIDE" ]; then
  own=yes previous=
  for word do
    shift
    case "$own$word" in
      yes--watch | yes--watch-preserve-output | yes--watch-path=*) continue ;;
    esac
    case "$previous" in
      -r | --require | --import | --loader | --env-file | --test-reporter) ;;
      *) case "$word" in --) own=no ;; -*) ;; *) own=no ;; esac ;;
    esac
    previous=$word
    set -- "$@" "$word"
  done
fi
exec node "$@"
