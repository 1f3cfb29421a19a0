name: contract-necromancer
version: 0.1.0
description: Freeze the tests with /necro freeze. "Done" then counts only when they pass, and a pass leaves a receipt.
author: contract-necromancer contributors
# Hermes ships what we need, so a newer one has nothing to install or to ask consent for.
python_runtime: external
requires_hermes: ">=0.19.0"
config_schema:
  gate_budget_seconds:
    type: number
    default: 25
    description: How many seconds a reply may wait for the tests.
  check_budget_seconds:
    type: number
    default: 600
    description: The time limit, in seconds, for freeze, accept, check, verify and necro_check.
  hold_stream:
    type: boolean
    default: false
    description: Show no reply until it is stamped. This turns off streaming for the whole profile.
  stamp_done_claims:
    type: boolean
    default: true
    description: Check a reply that claims the work is done, even if the turn changed nothing.
  send_back_shell_edits:
    type: boolean
    default: true
    description: Send the agent back after edits by shell, script or subagent too.
provides_middleware:
  - llm_execution
provides_tools:
  - necro_status
  - necro_check
  - necro_propose
  - necro_restore
  - necro_dispute
provides_hooks:
  - pre_gateway_dispatch
  - pre_llm_call
  - pre_tool_call
  - pre_approval_request
  - post_approval_response
  - transform_tool_result
  - pre_verify
  - transform_llm_output
  - post_llm_call
  - subagent_start
  - subagent_stop
