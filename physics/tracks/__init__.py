"""Tracks: the ribbon of road, built-in and generated tracks, and tracks from points."""

from slipangle.physics.tracks.building import make_track, proving_ground
from slipangle.physics.tracks.generators.circuits import circuit_pool, generate_circuit
from slipangle.physics.tracks.generators.drift_courses import drift_pool, generate_drift_course
from slipangle.physics.tracks.generators.pools import SPLITS
from slipangle.physics.tracks.generators.stunt_courses import generate_stunt_course, stunt_pool
from slipangle.physics.tracks.loading import load_track, load_tracks
from slipangle.physics.tracks.patches import Patch
from slipangle.physics.tracks.props import Joint, Prop, Region
from slipangle.physics.tracks.surfaces import SURFACE_NAMES
from slipangle.physics.tracks.track import Track

__all__ = [
    "SPLITS",
    "SURFACE_NAMES",
    "Joint",
    "Patch",
    "Prop",
    "Region",
    "Track",
    "circuit_pool",
    "drift_pool",
    "generate_circuit",
    "generate_drift_course",
    "generate_stunt_course",
    "load_track",
    "load_tracks",
    "make_track",
    "proving_ground",
    "stunt_pool",
]
