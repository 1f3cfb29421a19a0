# A script, because `language: python` would put pre-commit's own virtualenv first on PATH, where
# the project's test tools are not.
- id: necro-check
  name: necro check
  description: Run the frozen tests, and refuse a commit that fails or changes them.
  entry: necro/__main__.py check
  language: script
  pass_filenames: false
  always_run: true
  verbose: true
  stages: [pre-commit, pre-push, manual]
  minimum_pre_commit_version: "3.2.0"
