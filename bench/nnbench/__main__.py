"""The command line behind bench/run."""

import argparse
import importlib
import sys

# Each is a module with add_arguments() and main().
COMMANDS = [
    "speed",
    "operators",
    "memory",
    "scaling",
    "streams",
    "frames",
    "generate",
    "logits",
    "opencl",
    "registers",
    "arm",
    "export",
]


def main() -> int:
    parser = argparse.ArgumentParser(prog="bench/run", description="nncore's benchmarks.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name in COMMANDS:
        module = importlib.import_module(f"nnbench.{name}")
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.add_arguments(command)
        command.set_defaults(main=module.main)
    args = parser.parse_args()
    return int(args.main(args))


if __name__ == "__main__":
    sys.exit(main())
