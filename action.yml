name: contract-necromancer
description: Run a project's frozen tests under the lock of the branch that a pull request would join.

inputs:
  command:
    description: "`check` runs the contracts. `verify` also requires a receipt for exactly these files."
    default: check
  against:
    description: >-
      A commit that the checkout holds, whose lock is the one trusted. In a pull request or a merge
      queue the default is the base branch, which is fetched.
  run:
    description: >-
      `true` trusts the checkout's own lock, and makes its differences from the base a note. Needed
      where there is no base, as on a push.
    default: "false"
  budget:
    description: Seconds for the whole command.
  working-directory:
    description: The project's folder, if it is not the top of the repository.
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

        # The branch as it is now: the event's base commit can be older than what was merged.
        if [[ ! $AGAINST && $BASE ]]; then
          branch=${BASE#refs/heads/}
          AGAINST=refs/remotes/origin/$branch
          fetch=(git fetch --quiet --no-tags)
          [[ $(git rev-parse --is-shallow-repository) == false ]] || fetch+=(--depth=1)
          "${fetch[@]}" origin "+refs/heads/$branch:$AGAINST" ||
            refuse "The base branch could not be fetched. Check it out too, and set against."
        fi

        words=("$COMMAND")
        [[ $RUN == false ]] || words+=(--run)
        [[ ! $AGAINST ]] || words+=("--against=$AGAINST")
        [[ ! $BUDGET ]] || words+=("--budget=$BUDGET")

        # The project's own Python, first on PATH, may be older than ours needs to be.
        for python in python3 /usr/bin/python3 python3.{14,13,12,11} ""; do
          [[ $python ]] || refuse "Python 3.11 or later is needed. Add actions/setup-python."
          "$python" -I -S -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && break
        done

        # Nothing that a test prints is a command to the runner.
        resume=$("$python" -I -S -c 'import uuid; print(uuid.uuid4())')
        echo "::stop-commands::$resume"
        trap 'echo "::$resume::"' EXIT
        "$python" -I "$GITHUB_ACTION_PATH/necro" "${words[@]}"
