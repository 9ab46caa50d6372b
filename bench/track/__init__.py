"""Copies a study's store to MLflow. The store is the record, and MLflow can always be rebuilt from it."""

from bench.track.reports import fetch
from bench.track.tracker import Tracked, Tracker

__all__ = ["Tracked", "Tracker", "fetch"]
