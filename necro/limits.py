"""Every limit on size, depth and time. docs/necro-toml.md lists those that a user can reach."""

KIB = 1024
MIB = 1024 * KIB

SETTINGS_BYTES = 8 * MIB  # a manifest, or a file with a pinned field
TOML_OR_INI_CHARS = 1 * MIB  # their parsers are slow, and need many times the size in memory
STORED_BYTES = 64 * MIB  # a lock, a receipt, or a record in the plugin's data
REPORT_BYTES = 256 * MIB  # what the probes of one run, or its JUnit files, may hold
NESTING = 100  # levels of JSON, TOML or XML
COMMAND_CHARS = 32 * KIB  # a `run` line, or what is typed after /necro
CONTRACTS = 200
PATTERNS = 10_000  # patterns and pins in one necro.toml
PATTERN_CHARS = 1024
PATTERN_WILDCARDS = 12  # each one multiplies the worst case of matching
NAME_WILDCARDS = 4  # wildcards in one file or folder name
KEPT_COPY_BYTES = 32 * MIB  # a larger frozen file is restored from git or not at all
FULL_DISK_BYTES = 1 * MIB  # with less free than this, a failure is put down to the disk

OUTPUT_TAIL_BYTES = 32 * KIB  # all that is kept of a command's output
OUTPUT_LINE_BYTES = 64 * KIB  # a longer line reaches a runner cut short
FAILURE_DETAIL_CHARS = 2000
SEND_BACK_BYTES = 2000
REMARKS_IN_A_REPLY = 50

RECEIPT_BYTES = 8000  # the digests get all the room that the three parts below leave
RECEIPT_CONTRACTS_BYTES = 1200
RECEIPT_WRITTEN_BYTES = 1000
RECEIPT_REMARKS_BYTES = 2500
RECALL_SECONDS = 20.0  # for searching git's history to name a file that differs from a receipt

# What the plugin's data keeps beyond what a lock, a proposal or the last pass needs.
SPARE_COPIES = 200  # of frozen files, in all projects together
NEW_COPY_SECONDS = 3600  # a copy that is younger stays too
KEPT_RESTORES = 50  # for each project: the files that a restore displaced
KEPT_RECEIPTS = 20  # for each project: earlier receipts that were never committed

GATE_BUDGET_SECONDS = 25.0
CHECK_BUDGET_SECONDS = 600.0
SERVICE_READY_SECONDS = 60.0  # unless a service has a timeout of its own
INTERRUPT_GRACE_SECONDS = 3.0  # for a command to clean up after SIGINT, before it gets SIGTERM
TERMINATE_GRACE_SECONDS = 1.0  # and after that, before it is killed
