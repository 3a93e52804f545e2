"""The grid of the clock on which all commands lie."""

TICK_NS = 20_000_000
TICK_S = TICK_NS / 1e9
# Changing the samples after tick n changes the curve from n - 1, and "now" is rounded down, so
# this keeps the old curve for 60 to 80 ms: time for a message to arrive, or to be sent again.
COMMIT_TICKS = 5
AHEAD_TICKS = 10  # How far into the future the published timeline reaches.
