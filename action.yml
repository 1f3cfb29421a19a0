name: contract-necromancer
description: Run a project's tests as they are frozen on a pull request's base branch.

inputs:
  command:
    description: "`check` runs the frozen tests. `verify` also requires a receipt that matches the files."
    default: check
  against:
    description: >-
      The commit whose lock and tests are the reference. It must be present in the checkout. In a
      pull request or a merge queue, the default is the base branch, which the action fetches.
  run:
    description: >-
      `true` trusts the checkout's own lock, and reports its differences from the base branch's as
      a note instead of failing. An event with no base branch, such as a push, needs this or
      `against`.
    default: "false"
  budget:
    description: The time limit for the whole command, in seconds.
  working-directory:
    description: The project's folder, if it is not the root of the repository.
    default: .

runs:
  using: composite
  steps:
    - shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        COMMAND: ${{ inputs.command }}
        AGAINST: ${{ inputs.against }}
        RUN: ${{ inputs.run }}
        BUDGET: ${{ inputs.budget }}
        BASE: ${{ github.base_ref || github.event.merge_group.base_ref }}
      run: |
        refuse() { echo "::error title=contract-necromancer::$1"; exit 2; }

        [[ $COMMAND == check || $COMMAND == verify ]] || refuse "command must be check or verify."
        [[ $RUN == true || $RUN == false ]] || refuse "run must be true or false."
        [[ $AGAINST$BASE || $RUN == true ]] ||
          refuse "This event has no base branch. Set against, or run: true."

        # Fetch the tip of the base branch. The base commit that the event names can be older than
        # the one that was merged into this checkout.
        if [[ ! $AGAINST && $BASE ]]; then
          branch=${BASE#refs/heads/}
          AGAINST=refs/remotes/origin/$branch
          fetch=(git fetch --quiet --no-tags)
          # This is the first call to git, so a checkout that git refuses ends here, in git's words.
          shallow=$(git rev-parse --is-shallow-repository) ||
            refuse "git cannot read this checkout. Its reason, and any remedy, is above."
          [[ $shallow == false ]] || fetch+=(--depth=1)
          if ! GIT_TERMINAL_PROMPT=0 "${fetch[@]}" origin "+refs/heads/$branch:$AGAINST"; then
            # With persist-credentials: false, only actions/checkout can reach a private repository.
            git rev-parse --quiet --verify "$AGAINST^{commit}" >/dev/null ||
              refuse "The base branch could not be fetched. Give actions/checkout fetch-depth: 0."
            echo "The base branch could not be fetched, so the checkout's copy of it is used."
          fi
        fi

        words=("$COMMAND")
        [[ $RUN == false ]] || words+=(--run)
        [[ ! $AGAINST ]] || words+=("--against=$AGAINST")
        [[ ! $BUDGET ]] || words+=("--budget=$BUDGET")

        # The first Python on PATH is the project's, which may be too old for the plugin.
        for python in python3 /usr/bin/python3 python3.{14,13,12,11} ""; do
          [[ $python ]] || refuse "Python 3.11 or later is needed. Add actions/setup-python."
          "$python" -I -S -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && break
        done

        # Turn off workflow commands, so that GitHub does not act on anything that a test prints.
        resume=$("$python" -I -S -c 'import uuid; print(uuid.uuid4())')
        echo "::stop-commands::$resume"
        trap 'echo "::$resume::"' EXIT
        "$python" -I "$GITHUB_ACTION_PATH/necro" "${words[@]}"
