"""The `phasec` command."""

import os
import sys

from phasec import _core


def main() -> int:
    words = [os.fsencode(word) for word in sys.argv]
    if sys.argv[1:2] != ["train"] or not {"RANK", "LOCAL_RANK", "WORLD_SIZE"} <= set(os.environ):
        return _core.run_command_line(words)
    from phasec._ranks import Group

    group = Group()
    status = _core.run_command_line(words, group)
    if status:
        # Leaving in order would wait for the other ranks, which may be gone.
        os._exit(status)
    group.leave()
    return 0


if __name__ == "__main__":
    sys.exit(main())
