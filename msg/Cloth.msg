# The simulated garment, block or moving things, for the oracle and RViz. A learned policy never receives it.
builtin_interfaces/Time stamp
float64[] vertices                # Row-major (n, 3), in the cell's frame.
uint16[] triangles                # Row-major (m, 3) indices of vertices.
float64[] landmarks               # Nine of the vertices: corners, sides and centre. Or things' centres.
string instance
string scene
