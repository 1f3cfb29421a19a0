"""Every limit on size, depth and time. docs/formats.md lists those that a user can meet."""

KIB = 1024
MIB = 1024 * KIB

SETTINGS_BYTES = 8 * MIB  # necro.toml, a manifest, or a file with a pinned field
STORED_BYTES = 64 * MIB  # a lock, a receipt, or a record in the plugin's data
REPORT_BYTES = 256 * MIB  # what the probes of one run, or its JUnit files, may hold
NESTING = 100  # levels of JSON, TOML or XML
PATTERN_CHARS = 1024
PATTERN_WILDCARDS = 12  # each one multiplies the worst case of matching
KEPT_COPY_BYTES = 32 * MIB  # a larger frozen file is restored from git or not at all

OUTPUT_TAIL_BYTES = 32 * KIB  # all that is kept of a command's output
OUTPUT_LINE_BYTES = 64 * KIB  # a longer line reaches a runner cut short
FAILURE_DETAIL_CHARS = 2000
SEND_BACK_BYTES = 2000

RECEIPT_FILES = 3000  # past this, the largest folders collapse to one digest each
COLLAPSED_RECEIPT_BYTES = 150_000

GATE_BUDGET_SECONDS = 25.0
CHECK_BUDGET_SECONDS = 600.0
