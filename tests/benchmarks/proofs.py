"""`python tests/benchmarks/proofs.py [COUNT]` proves the true claims, and then tries that many slips in them."""

import random
import resource
import statistics
import sys
import time
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))
from claims import CLAIMS, outcome, passes_the_checker_wrongly, slipped

import derive

BLIND = 20  # one slip in so many is also searched with no counterexample to stop it


def seconds(claim, assume):
    start = time.process_time()
    try:
        derive.prove(claim, assume=assume)
    except derive.DeriveError as error:
        print(f"{claim}: {error}")
    return time.process_time() - start


def main(count):
    seconds(*CLAIMS[0])  # the imports
    times = [seconds(*pair) for pair in CLAIMS]
    print(f"{len(CLAIMS)} true claims: median {statistics.median(times):.2f} s, longest {max(times):.2f} s")
    rng, slips, tally, longest = random.Random(0), {}, Counter(), 0
    while len(slips) < count:
        claim, assume = rng.choice(CLAIMS)
        slips[slipped(claim, rng)] = assume
    for k, (claim, assume) in enumerate(slips.items()):
        start = time.process_time()
        found = [outcome(claim, assume)]
        longest = max(longest, time.process_time() - start)
        found += ["WRONGLY PASSED BY THE CHECKER"] if passes_the_checker_wrongly(claim, assume) else []
        found += [f"blind: {outcome(claim, assume, is_blind=True)}"] if k % BLIND == 0 else []
        tally.update(found)
        for word in (word for word in found if "WRONG" in word or "judge" in word):
            print(f"{word}: {claim}", flush=True)
    print(*(f"{number:6} {word}" for word, number in sorted(tally.items())), sep="\n")
    print(f"longest {longest:.1f} s, peak {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024} MB")
    return any("WRONG" in word for word in tally)


sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 2000))
