"""The connection to a Ray cluster. No other module imports Ray, or uses its private APIs."""

import atexit
import logging
import os
import re
import secrets
import shutil
import site
import socket
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache, cached_property
from importlib import metadata
from pathlib import Path
from typing import Any, NamedTuple

import platformdirs

from factfill.errors import ClusterDataLossError, FactfillError
from factfill.runtime.extras import require_extra
from factfill.runtime.threads import resolve_thread_count

logger = logging.getLogger("factfill")

ObjectRef = Any
"""A reference to a value in Ray's object store, which a task may still be computing."""

_LOCAL_ADDRESS = "local"
_ADDRESS_PATTERN = re.compile(
    rf"{_LOCAL_ADDRESS}|auto|[\w.-]+:\d{{1,5}}|\[[0-9a-fA-F:]+\]:\d{{1,5}}"
)
_MAX_RETRIES = 5
_CONNECT_TIMEOUT_SECONDS = 10
_AUTH_TOKEN = secrets.token_hex(32)
"""Keeps this machine's other users out of a local cluster."""
_connection_lock = threading.Lock()
_gcs_addresses: dict[str, str] = {}
"""For each address that this process connected to, the resolved address of the head node."""


class ClusterSize(NamedTuple):
    """The number of nodes that have a CPU, and the minimum resources of one."""

    node_count: int
    core_count: int
    memory_bytes: int


class Cluster:
    """Connects on first use, and stays connected until the process exits.

    Args:
        address: "local", "auto" or the head node's HOST:PORT.
        threads: the CPUs of a local cluster, and the maximum threads of one task.
    """

    def __init__(self, address: str, threads: int | None = None) -> None:
        require_extra("ray", "`cluster`")
        if not _ADDRESS_PATTERN.fullmatch(str(address)):
            raise FactfillError(
                f"`cluster` must be {_LOCAL_ADDRESS}, auto or the head node's HOST:PORT, "
                f"not {address!r}"
            )
        self._address = address
        self._threads = None if threads is None else resolve_thread_count(threads)

    @cached_property
    def size(self) -> ClusterSize:
        """Raises `FactfillError` if no node has a CPU, or one has another version of factfill."""
        nodes = [
            node
            for node in self._ray.nodes()
            if node["Alive"] and node["Resources"].get("CPU", 0) >= 1
        ]
        if not nodes:
            raise FactfillError("no node of the cluster has a CPU; start a worker node first")
        _check_node_versions(nodes)
        core_count, memory_bytes = (
            int(min(node["Resources"].get(name, 0) for node in nodes)) for name in ("CPU", "memory")
        )
        return ClusterSize(len(nodes), core_count, memory_bytes)

    @property
    def threads_per_task(self) -> int:
        """For a task that occupies a whole node."""
        return min(self._threads or self.size.core_count, self.size.core_count)

    def submit_task(
        self,
        function: Callable[..., Any],
        *arguments: Any,
        result_count: int = 1,
        core_count: int = 1,
        spread: bool = False,
    ) -> ObjectRef:
        """Start `function`, which receives the values of any references among its `arguments`.

        Args:
            result_count: if above 1, the result is a list of that many references.
            spread: schedule on each node in turn, instead of where most arguments are stored.
        """
        strategy = "SPREAD" if spread else "DEFAULT"
        task = _create_remote_function(self._ray, function, result_count, core_count, strategy)
        return task.remote(*arguments)

    def start_actor(self, actor_class: type, *arguments: Any) -> Any:
        """Start an actor, which is reconstructed from `arguments` if its process is lost."""
        decorator = self._ray.remote(
            scheduling_strategy="SPREAD",
            max_restarts=_MAX_RETRIES,
            max_task_retries=_MAX_RETRIES,
            num_cpus=0,
        )
        return decorator(actor_class).remote(*arguments)

    def call_actor(self, actor: Any, method_name: str, *arguments: Any) -> ObjectRef:
        """Start a method of an `actor` from `start_actor`."""
        return getattr(actor, method_name).remote(*arguments)

    def put_object(self, value: Any) -> ObjectRef:
        """Store `value` on this node."""
        return self._ray.put(value)

    def send_object(self, value: Any) -> ObjectRef:
        """Store `value` on the next node in turn, and wait until this process can free it."""
        self.size  # noqa: B018 (validates the cluster before any data is sent to it)
        ref = self.submit_task(_return_argument, value, spread=True)
        self._ray.wait([ref], fetch_local=False)
        return ref

    def get_objects(self, refs: Sequence[ObjectRef]) -> list[Any]:
        """Wait for the values of `refs`. Their arrays are read-only."""
        exceptions = self._ray.exceptions
        try:
            return list(self._ray.get(list(refs)))
        except exceptions.RayError as error:
            cause = error
            while isinstance(cause, exceptions.RayTaskError):
                cause = cause.cause
            if isinstance(cause, FactfillError | MemoryError):
                raise cause from None
            if not isinstance(cause, exceptions.RayError):
                raise
            raise ClusterDataLossError(
                f"the cluster lost a node or ran out of memory ({type(cause).__name__}); run the "
                "same command again, or train with more `partitions`"
            ) from error

    @property
    def _ray(self) -> Any:
        """Raises after `ray.shutdown()`, when any call would start an unrestricted new Ray."""
        import ray

        if self._job != (_get_current_job() if ray.is_initialized() else None):
            raise FactfillError("this model's cluster was shut down; load or train the model again")
        return ray

    @cached_property
    def _job(self) -> tuple[str, str]:
        import ray

        with _connection_lock:
            if not ray.is_initialized():
                _connect(self._address, self._threads)
                _gcs_addresses[self._address] = ray.get_runtime_context().gcs_address
        current = ray.get_runtime_context().gcs_address
        if self._address != "auto" and _gcs_addresses.get(self._address, self._address) != current:
            raise FactfillError(
                f"this process is already connected to Ray at {current}; "
                "pass `cluster='auto'` to use that cluster, or call ray.shutdown() first"
            )
        return _get_current_job()


def _get_current_job() -> tuple[str, str]:
    import ray

    context = ray.get_runtime_context()
    return context.gcs_address, context.get_job_id()


@cache
def _create_remote_function(
    ray: Any, function: Callable[..., Any], result_count: int, core_count: int, strategy: str
) -> Any:
    decorator = ray.remote(
        max_retries=_MAX_RETRIES,
        num_returns=result_count,
        num_cpus=core_count,
        scheduling_strategy=strategy,
    )
    return decorator(function)


def _return_argument(value: Any) -> Any:
    return value


def _get_installed_version() -> str:
    return metadata.version("factfill")


def _check_node_versions(nodes: list[dict[str, Any]]) -> None:
    import ray
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

    task = ray.remote(num_cpus=0)(_get_installed_version)
    strategies = [NodeAffinitySchedulingStrategy(node["NodeID"], soft=False) for node in nodes]
    refs = [task.options(scheduling_strategy=strategy).remote() for strategy in strategies]
    version = _get_installed_version()
    for node, ref in zip(nodes, refs, strict=True):
        with suppress(ray.exceptions.RayError):
            if ray.get(ref) == version:
                continue
        raise FactfillError(
            f"the node {node['NodeManagerHostname']} does not have factfill {version}; "
            "install it on every node"
        )


def _log_ray_output(data: dict[str, Any], ignore_prefix: bool) -> None:
    for line in data["lines"]:
        logger.warning(f"Ray: {line.partition('. ')[0]}")


def _connect(address: str, threads: int | None) -> None:
    import ray
    from ray._private import worker

    # Standard output is for results, and Ray has no option that keeps its messages off it.
    worker.print_to_stdstream = _log_ray_output
    options: dict[str, Any] = {"logging_level": logging.ERROR, "log_to_driver": False}
    if address == _LOCAL_ADDRESS:
        logger.info("starting Ray on this machine")
        with restrict_to_loopback():
            cpu_count = resolve_thread_count(threads)
            ray.init(_LOCAL_ADDRESS, num_cpus=cpu_count, include_dashboard=False, **options)
        return
    host, _, port = address.rpartition(":")
    try:
        if host:  # Ray itself would retry for minutes
            endpoint = host.strip("[]"), int(port)
            socket.create_connection(endpoint, _CONNECT_TIMEOUT_SECONDS).close()
        ray.init(address, **options)
    except (OSError, OverflowError, ray.exceptions.RayError) as error:
        raise FactfillError(
            f"cannot connect to Ray at {address} ({str(error).splitlines()[0]}); run this on one "
            'of the cluster\'s nodes, with the address that "ray start --head" printed'
        ) from error


@contextmanager
def restrict_to_loopback() -> Iterator[None]:
    """A Ray that is started in this context listens only on loopback, and contacts no other host.

    Even with usage statistics off, Ray queries cloud metadata services unless its home directory
    has a cluster configuration. It therefore gets a temporary home directory that has one.
    """
    from ray._private import ray_constants

    home = Path(tempfile.mkdtemp(prefix="factfill-ray-"))
    atexit.register(shutil.rmtree, home, ignore_errors=True)
    (home / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
    cache_directory = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_path("factfill")
    overrides = {
        "HOME": str(home),
        "USERPROFILE": str(home),
        "PYTHONUSERBASE": site.getuserbase(),
        "NUMBA_CACHE_DIR": str(cache_directory),
        "RAY_AUTH_TOKEN": _AUTH_TOKEN,
        "RAY_USAGE_STATS_ENABLED": "0",
        # Despite its name, this restricts Ray to loopback on every OS. Ray reads it on import.
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    }
    original_environment = os.environ.copy()
    was_cluster_enabled = ray_constants.ENABLE_RAY_CLUSTER
    try:
        os.environ.update(overrides)
        ray_constants.ENABLE_RAY_CLUSTER = False
        yield
    finally:
        ray_constants.ENABLE_RAY_CLUSTER = was_cluster_enabled
        os.environ.clear()  # also removes the variables that Ray set
        os.environ.update(original_environment)
