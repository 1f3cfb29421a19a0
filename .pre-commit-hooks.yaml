# This hook uses `language: script`. With `language: python`, pre-commit would put its own
# virtualenv first on PATH, and that virtualenv does not have the project's test tools.
- id: necro-check
  name: necro check
  description: Run the frozen tests, and refuse the commit if they fail or have been changed.
  entry: necro/__main__.py check --staged
  language: script
  pass_filenames: false
  always_run: true
  verbose: true
  stages: [pre-commit, pre-push, manual]
  minimum_pre_commit_version: "3.2.0"
