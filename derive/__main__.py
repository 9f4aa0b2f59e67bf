import sys

from derive.cli import run

sys.exit(run())
