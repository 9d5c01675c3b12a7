"""Runs slurm-rt against mock and real Slurm sites. conftest.py defines the fixtures, and site.py the interface."""

from .mock import STANDARD_CLUSTER, MockSite
from .process import BackgroundProcess, ProcessResult, wait_until
from .real import RealSite, SlurmDaemons
from .site import BUILD, CHECKOUT, EVEN_NODES, NODES, ODD_NODES, USER, Job, Node, Site, find_packages, require_root

__all__ = [
    "BUILD", "CHECKOUT", "EVEN_NODES", "NODES", "ODD_NODES", "STANDARD_CLUSTER", "USER", "BackgroundProcess", "Job",
    "MockSite", "Node", "ProcessResult", "RealSite", "Site", "SlurmDaemons", "find_packages", "require_root",
    "wait_until",
]
