"""From stored runs to tidy tables and typed findings. docs/statistics.md explains each step."""

from bench.analyse.analysis import Analysis, analyse
from bench.analyse.files import csv_files, to_csv

__all__ = ["Analysis", "analyse", "csv_files", "to_csv"]
