"""The record of a study: plans, prepared data and runs, in files that never change."""

from bench.store.files import write_atomic
from bench.store.find import StoredRun, find_run, studies
from bench.store.study import Store
from bench.store.tables import pack, unpack

__all__ = ["Store", "StoredRun", "find_run", "pack", "studies", "unpack", "write_atomic"]
