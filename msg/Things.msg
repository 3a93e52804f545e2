# The state of a moving task, for the oracle. A learned policy never receives it.
builtin_interfaces/Time stamp
int64 seed
string instance
string shift
float64 elapsed_s                 # Since the things began to move.
float64[] poses                   # Row-major (things, 4): x, y and z of the underside, and yaw.
string[] riding                   # Those that still follow their patterns.
string held
uint32 done                       # How many of the skills.
