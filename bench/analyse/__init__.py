"""From stored runs to tidy tables and typed findings. docs/statistics.md explains each step."""

from bench.analyse.analysis import Analysis, analyse
from bench.analyse.files import to_csv, write_tables

__all__ = ["Analysis", "analyse", "to_csv", "write_tables"]
