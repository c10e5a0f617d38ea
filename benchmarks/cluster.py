"""Quality, memory and throughput on a Ray cluster of two nodes, both on this machine.

    python benchmarks/cluster.py DATA [--models complex transe pbe] [--only quality|scale]

DATA has train.*, valid.* and test.* files. Each model is trained locally, and in four partitions
with one worker killed during a block. Generated graphs then measure memory and throughput.
"""

import argparse
import json
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import graphs
import psutil
from common import SPLIT_NAMES, print_header, print_row, require_file
from processes import FACTFILL_COMMAND
from ray.cluster_utils import Cluster

from factfill.distributed.ray_client import restrict_to_loopback

NODE_COUNT = 2
OBJECT_STORE_BYTES = 1_200_000_000
KILL_AFTER_CPU_SECONDS = 10
PROCESS_LIST_INTERVAL_SECONDS = 2


@dataclass
class ResourceUsage:
    """A command's report, CPU time and peak private memory, which excludes the object store."""

    report: dict = field(default_factory=dict)
    driver_seconds: float = 0
    cluster_seconds: float = 0
    driver_bytes: int = 0
    worker_bytes: int = 0
    killed_count: int = 0


@contextmanager
def start_cluster() -> Iterator[str]:
    """Yield the address of a new cluster."""
    with restrict_to_loopback():
        cluster = Cluster()
        try:
            for _ in range(NODE_COUNT):
                cluster.add_node(object_store_memory=OBJECT_STORE_BYTES, include_dashboard=False)
            yield cluster.address
        finally:
            cluster.shutdown()


def profile_command(
    *arguments: object, kill_worker: bool = False, interval_seconds: float = 0.5
) -> ResourceUsage:
    """Run a factfill command, and sample all descendant processes, which include the cluster."""
    command = [*FACTFILL_COMMAND, *map(str, arguments), "--json"]
    usage = ResourceUsage()
    initial_seconds: dict[int, float] = {}
    latest_seconds: dict[int, float] = {}
    listing_time = 0.0
    with tempfile.TemporaryFile() as stdout:
        driver = psutil.Popen(command, stdout=stdout)
        start_time = time.time()
        while driver.poll() is None:
            if time.time() > listing_time + PROCESS_LIST_INTERVAL_SECONDS:
                processes = psutil.Process().children(recursive=True)
                listing_time = time.time()
            for process in processes:
                with suppress(psutil.Error):
                    name = process.name()
                    memory = process.memory_info()
                    latest_seconds[process.pid] = seconds = sum(process.cpu_times()[:2])
                    is_preexisting = process.create_time() < start_time
                    initial_seconds.setdefault(process.pid, seconds if is_preexisting else 0)
                    private_bytes = memory.rss - memory.shared
                    if process.pid == driver.pid:
                        usage.driver_bytes = max(usage.driver_bytes, private_bytes)
                    elif name.startswith("ray::"):
                        usage.worker_bytes = max(usage.worker_bytes, private_bytes)
                    is_kill_pending = kill_worker and not usage.killed_count
                    is_training = name.startswith("ray::train_b")  # train_block, truncated
                    if is_kill_pending and is_training and seconds > KILL_AFTER_CPU_SECONDS:
                        process.kill()
                        usage.killed_count += 1
            time.sleep(interval_seconds)
        if driver.returncode:
            sys.exit(f"failed: {' '.join(command)}")
        stdout.seek(0)
        usage.report = json.load(stdout)
    usage.driver_seconds = latest_seconds.pop(driver.pid)
    usage.cluster_seconds = sum(
        latest_seconds[pid] - initial_seconds[pid] for pid in latest_seconds
    )
    return usage


def compare_quality(
    data_directory: Path, model_names: list[str], address: str, temporary_directory: Path
) -> None:
    train, valid, test = (require_file(data_directory, name) for name in SPLIT_NAMES)
    model_directory = temporary_directory / "model"
    cluster_option = f"--cluster={address}"
    print_header(
        "Model",
        "Test MRR, local",
        "In 4 partitions",
        "Workers killed",
        "CPU s, local",
        "CPU s, cluster",
    )

    def compute_test_mrr(*options: str) -> float:
        usage = profile_command("evaluate", model_directory, test, *options)
        return usage.report["filtered"]["mrr"]

    for name in model_names:
        command = ["train", train, "--valid", valid, "--model", name, "--no-probabilities"]
        command += ["--out", model_directory]
        local = profile_command(*command)
        local_mrr = compute_test_mrr()
        sharded = profile_command(*command, cluster_option, "--partitions=4", kill_worker=True)
        print_row(
            f"`{name}`",
            local_mrr,
            compute_test_mrr(cluster_option),
            sharded.killed_count,
            round(local.driver_seconds),
            round(sharded.driver_seconds + sharded.cluster_seconds),
        )


def measure_scaling(address: str, temporary_directory: Path) -> None:
    """Run one epoch of `complex`. With ten validation triples, other work is negligible."""
    print_header(
        "Facts",
        "Table, MB",
        "Partitions",
        "Worker's peak, MB",
        "Driver's peak, MB",
        "Nodes' CPU s",
        "Driver's CPU s",
    )
    cases = (500_000, 1, (4, 8, 16)), (3_000_000, 10, (4,))
    for triple_count, triples_per_entity, partition_counts in cases:
        directory = temporary_directory / str(triple_count)
        graphs.write_graph(directory, triple_count, triples_per_entity)
        validation_lines = (directory / "test.tsv").read_text().splitlines(keepends=True)[:10]
        (directory / "valid.tsv").write_text("".join(validation_lines))
        for partition_count in partition_counts:
            usage = profile_command(
                "train",
                directory / "train.tsv",
                f"--valid={directory / 'valid.tsv'}",
                "--model=complex",
                "--epochs=1",
                "--no-probabilities",
                f"--out={temporary_directory / 'model'}",
                f"--cluster={address}",
                f"--partitions={partition_count}",
                interval_seconds=0.05,
            )
            table_bytes = 4 * usage.report["entities"] * usage.report["settings"]["dim"]
            print_row(
                f"{triple_count:,}",
                round(table_bytes / 1e6),
                partition_count,
                round(usage.worker_bytes / 1e6),
                round(usage.driver_bytes / 1e6),
                round(usage.cluster_seconds),
                round(usage.driver_seconds),
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--models", nargs="+", default=["complex", "transe", "pbe"])
    parser.add_argument("--only", choices=["quality", "scale"])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory, start_cluster() as address:
        if options.only != "scale":
            compare_quality(options.data, options.models, address, Path(directory))
            print()
        if options.only != "quality":
            measure_scaling(address, Path(directory))


if __name__ == "__main__":
    main()
