"""Tasks in which things move, for one arm."""
