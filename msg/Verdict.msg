# The simulated referee's view of the cloth.
builtin_interfaces/Time stamp
bool finished                     # It was handled, lies still, and is a success or was given up.
bool success
string detail
int32 neatness                    # From 0 to 5, or -1 in a moving task.
string stage                      # The last that was reached, or empty. In a moving task, a skill.
bool settling                     # It is still falling into the basket.
