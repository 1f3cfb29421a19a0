name: contract-necromancer
version: 0.1.0
description: Freeze the tests with /necro freeze. "Done" then counts only when they pass, and a pass leaves a receipt.
author: contract-necromancer contributors
# Hermes ships what we need, so a newer one has nothing to install or to ask consent for.
python_runtime: external
provides_middleware:
  - llm_execution
provides_tools:
  - necro_status
  - necro_check
  - necro_propose
  - necro_restore
  - necro_dispute
provides_hooks:
  - pre_llm_call
  - pre_tool_call
  - transform_tool_result
  - pre_verify
  - transform_llm_output
  - subagent_start
  - subagent_stop
