"""Runs a command, and prints the CPU time and peak memory of its process tree.

It is a small process of its own because Linux starts a child's peak memory at that of its parent.
"""

import json
import resource
import subprocess
import sys
import time

if __name__ == "__main__":
    start = time.perf_counter()
    status = subprocess.call(sys.argv[1:], stdout=sys.stderr)
    wall = time.perf_counter() - start
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    units_a_mib = 1 << 20 if sys.platform == "darwin" else 1 << 10  # macOS counts bytes, and Linux KiB
    peak_mib = used.ru_maxrss / units_a_mib
    print(json.dumps({"cpu": used.ru_utime + used.ru_stime, "wall": wall, "peak_mib": peak_mib}))
    sys.exit(status)
