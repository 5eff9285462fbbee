"""A script that prints what Hypothesis draws for a seed: a block of bytes for each case, which `draws` decodes.

It runs in an interpreter of its own, because Hypothesis mixes in constants from whichever modules are loaded, and
because its slow import can then run beside ours. One block is one choice to Hypothesis. Given a choice for each
number, it spends most of its examples on copying numbers within earlier ones.
"""

import gc
import os
import sys


def main(seed: str, count: int, size: int) -> None:
    gc.disable()
    from hypothesis import HealthCheck, Phase, given, settings, strategies
    from hypothesis import seed as seeded

    blocks: list[bytes] = []
    plain = settings(settings.get_profile("default"), database=None, deadline=None, phases=[Phase.generate])

    @seeded(seed)
    @settings(plain, max_examples=count, suppress_health_check=list(HealthCheck))
    @given(strategies.binary(min_size=size, max_size=size))
    def collect(block: bytes) -> None:
        blocks.append(block)

    collect()
    print(*(block.hex() for block in blocks), flush=True)
    os._exit(0)  # tidying up would take as long as the drawing


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]))
