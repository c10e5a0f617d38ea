"""A fake `Cluster` that runs each task synchronously in this process."""

import pickle

from factfill.distributed.ray_client import ClusterSize


class InlineRef:
    """A value as Ray's object store holds it: a copy whose arrays are read-only."""

    def __init__(self, value):
        buffers = []
        data = pickle.dumps(value, protocol=5, buffer_callback=buffers.append)
        self.value = pickle.loads(data, buffers=[bytes(buffer.raw()) for buffer in buffers])


class InlineCluster:
    size = ClusterSize(node_count=2, core_count=1, memory_bytes=1 << 32)
    threads_per_task = 1

    def __init__(self, *arguments):
        pass

    def submit_task(self, function, *arguments, result_count=1, core_count=1, spread=False):
        refs = [value if isinstance(value, InlineRef) else InlineRef(value) for value in arguments]
        result = function(*self.get_objects(refs))
        return InlineRef(result) if result_count == 1 else list(map(InlineRef, result))

    def start_actor(self, actor_class, *refs):
        return actor_class(*self.get_objects(refs))

    def call_actor(self, actor, method_name, *arguments):
        return self.submit_task(getattr(actor, method_name), *arguments)

    put_object = send_object = staticmethod(InlineRef)

    def get_objects(self, refs):
        return [ref.value for ref in refs]


def use_inline_cluster(monkeypatch):
    """Resolve every address to an `InlineCluster`, and return the keywords that select it."""
    for module in ("trainer", "loading"):
        monkeypatch.setattr(f"factfill.distributed.{module}.Cluster", InlineCluster)
    return {"cluster": "inline", "threads": 1}
