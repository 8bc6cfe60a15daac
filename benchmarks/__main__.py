"""Run the benchmarks and print their figures as Markdown. The exit status is 1 if a target is missed."""

import argparse
import importlib
import os
import pkgutil
import platform
import sys

import benchmarks


def main() -> int:
    modules = (module.name for module in pkgutil.iter_modules(benchmarks.__path__))
    names = [name for name in modules if name != "figure" and not name.startswith("_")]
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"default: all of {', '.join(names)}")
    parser.add_argument("--quick", action="store_true", help="small sizes, to see that a benchmark runs")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(names):
        parser.error(f"no benchmark named {', '.join(sorted(unknown))}")

    machine = f"{platform.machine()}, {os.cpu_count()} cores, {platform.system()}"
    print(f"{machine}, Python {platform.python_version()}")
    missed = False
    for name in arguments.names or names:
        figures = importlib.import_module(f"benchmarks.{name}").measure(arguments.quick)
        print(f"\n## {name}\n\n| Figure | Measured | Target |\n|---|---|---|")
        for figure in figures:
            value = f"{figure.value:,.0f}" if abs(figure.value) >= 1000 else f"{figure.value:.3g}"
            verdict = "" if figure.met else " (missed)"
            print(f"| {figure.name} | {value} {figure.unit} | {figure.target}{verdict} |", flush=True)
            missed |= not figure.met
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
