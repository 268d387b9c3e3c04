"""Times the ferry package beside PyTorch and CuPy, from pageable memory.

Contenders take turns. Each run starts with ferry's threads asleep, on host memory that has left the
caches, and ends when the data has arrived. Copies that are too small to wake those threads follow
each other without a pause, as in a loop. Every contender's result is checked.
"""

import argparse
import json
import mmap
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, replace
from itertools import product
from typing import Any

import cupy
import numpy as np
import torch

import ferry

KIB, MIB = 1 << 10, 1 << 20
SIZES = {
    "13B": 13,
    "4KiB": 4 * KIB,
    "64KiB": 64 * KIB,
    "1MiB": MIB,
    "8MiB": 8 * MIB,
    "80MiB": 80 * MIB,
    "256MiB": 256 * MIB,
}
POOL_BYTES = 1024 * MIB
STRIDED_BYTES = 32 * MIB
CASE_SECONDS, LEAST_ROUNDS, MOST_ROUNDS = 0.1, 5, 300
LEAST_RATIO = 0.95
HEADLINES = {
    ("upload/torch/256MiB", "tensor.copy_"): 4,
    ("upload/torch/256MiB", "pin_memory"): 1.8,
    ("upload/cupy/256MiB", "set"): 4,
    ("download/torch/256MiB", "tensor.copy_"): 3,
    ("download/cupy/256MiB", "get"): 3,
}

Copy = Callable[[Any, Any], object]  # takes the destination and the source
View = Callable[[Any], Any]


def as_it_is(array: Any) -> Any:
    return array


@dataclass(frozen=True)
class Route:
    """A direction, and the library whose arrays are copied."""

    name: str
    ours: Copy
    baselines: dict[str, Copy]
    on_gpu: View = as_it_is  # of a tensor
    on_host: View = as_it_is

    @property
    def upwards(self) -> bool:
        return self.name.startswith("upload")


@dataclass(frozen=True)
class Case:
    name: str
    route: Route
    bytes: int  # for each thread
    view: View = as_it_is  # of a flat tensor of bytes on the host
    misalignment: int = 0
    untouched: bool = False
    threads: int = 1
    stream: Any = None


@dataclass
class Result:
    case: str
    bytes: int
    baseline: str
    ferry_seconds: float
    baseline_seconds: float
    ratio: float
    target: float


def through_pinned(gpu: Any, host: Any) -> None:
    gpu.copy_(host.pin_memory(), non_blocking=True)


def named_stream_cases() -> Iterator[Case]:
    stream, current = cupy.cuda.Stream(), cupy.cuda.get_current_stream()
    event = cupy.cuda.Event(disable_timing=True)

    def in_order() -> Any:
        """ferry puts a copy after the array's work on the current stream, so CuPy must too."""
        stream.wait_event(current.record(event))
        return stream

    up = Route(
        "upload/cupy",
        lambda gpu, host: ferry.upload(gpu, host, stream=stream),
        {"set": lambda gpu, host: gpu.set(host, stream=in_order())},
        cupy.from_dlpack,
        torch.Tensor.numpy,
    )
    down = replace(
        up,
        name="download/cupy",
        ours=lambda host, gpu: ferry.download(host, gpu, stream=stream),
        baselines={"get": lambda host, gpu: gpu.get(in_order(), out=host)},
    )
    for route, size in product([up, down], ["4KiB", "8MiB"]):
        yield Case(f"stream/{size}", route, SIZES[size], stream=stream)


def cases() -> Iterator[Case]:
    copy = {"tensor.copy_": torch.Tensor.copy_}
    in_cupy = cupy.from_dlpack, torch.Tensor.numpy
    routes = torch_up, torch_down, _, _ = (
        Route("upload/torch", ferry.upload, copy),
        Route("download/torch", ferry.download, copy),
        Route("upload/cupy", ferry.upload, {"set": cupy.ndarray.set}, *in_cupy),
        Route("download/cupy", ferry.download, {"get": lambda to, gpu: gpu.get(out=to)}, *in_cupy),
    )
    also_pinning = replace(torch_up, baselines=copy | {"pin_memory": through_pinned})
    for route, (name, size) in product([also_pinning, *routes[1:]], SIZES.items()):
        yield Case(name, route, size)
    for route in routes:
        yield Case("unaligned/100003B", route, 100_003, misalignment=3)
        yield Case("unaligned/8MiB", route, 8 * MIB + 7, misalignment=3)
        yield Case("4-threads/64KiB", route, 64 * KIB, threads=4)
        yield Case("4-threads/8MiB", route, 8 * MIB, threads=4)
        for name in [] if route.upwards else ["1MiB", "80MiB"]:
            yield Case(f"untouched/{name}", route, SIZES[name], untouched=True)
    yield from named_stream_cases()

    views: dict[str, View] = {
        "cropped": lambda host: host.view(torch.int32).view(-1, 1024)[:, 1:-1],
        "alternate": lambda host: host.view(torch.int32)[::2],
        "transposed": lambda host: host.view(torch.int32).view(-1, 1024).T,
        "channels": lambda host: host.view(torch.int32).view(-1, 64, 1024, 4).permute(0, 3, 1, 2),
    }
    for route, (name, view) in product([torch_up, torch_down], views.items()):
        yield Case(name, route, STRIDED_BYTES, view)


class Hosts:
    """Goes round a pool, so that a piece has left the caches by its next turn."""

    def __init__(self) -> None:
        self.pool = torch.from_numpy(np.arange(POOL_BYTES // 4, dtype=np.int32).view(np.uint8))
        self.used = 0

    def take(self, case: Case) -> Any:
        if case.untouched:
            pages = mmap.mmap(-1, case.bytes, flags=mmap.MAP_PRIVATE)
            return torch.frombuffer(pages, dtype=torch.uint8)
        room = (case.misalignment + case.bytes + mmap.PAGESIZE - 1) & -mmap.PAGESIZE
        start = self.used if self.used + room <= POOL_BYTES else 0
        self.used = start + room
        return case.view(self.pool[start + case.misalignment :][: case.bytes])


def measure(case: Case, hosts: Hosts, crew: ThreadPoolExecutor) -> Iterator[Result]:
    route, name = case.route, f"{case.route.name}/{case.name}"
    like = hosts.take(case)
    tensors = [
        torch.zeros(like.shape, dtype=like.dtype, device="cuda") for _ in range(case.threads)
    ]
    arrays = [route.on_gpu(tensor) for tensor in tensors]
    synchronize = (case.stream or cupy.cuda.Stream.null).synchronize

    def time_once(contender: str, copy: Copy, check: bool) -> float:
        pieces = [hosts.take(case) for _ in tensors]
        given = [route.on_host(piece) for piece in pieces]
        to, source = (arrays, given) if route.upwards else (given, arrays)
        for tensor in tensors if check else []:
            tensor.random_()
        torch.cuda.synchronize()
        if case.bytes >= MIB:
            time.sleep(0.002)
        start = time.perf_counter()
        if case.threads == 1:
            copy(to[0], source[0])
        else:
            list(crew.map(copy, to, source))
        if route.upwards:
            synchronize()
        seconds = time.perf_counter() - start
        if check and not all(map(torch.equal, tensors, (piece.cuda() for piece in pieces))):
            sys.exit(f"{name}: {contender} gave a wrong result")
        return seconds

    def play_round(check: bool) -> dict[str, float]:
        return {who: time_once(who, copy, check) for who, copy in copies.items()}

    copies = {"ferry": route.ours} | route.baselines
    play_round(check=True)
    rounds: list[dict[str, float]] = []
    deadline = time.perf_counter() + CASE_SECONDS
    while len(rounds) < (MOST_ROUNDS if time.perf_counter() < deadline else LEAST_ROUNDS):
        rounds.append(play_round(check=False))

    ours, *theirs = (statistics.median(times[who] for times in rounds) for who in copies)
    for baseline, seconds in zip(route.baselines, theirs, strict=True):
        target = HEADLINES.get((name, baseline), LEAST_RATIO)
        moved = case.threads * like.nbytes
        yield Result(name, moved, baseline, ours, seconds, seconds / ours, target)


def measure_trim() -> Result:
    """Giving back the pinned memory that an upload took, so that each run pins it anew."""
    host = torch.ones(8 * MIB, dtype=torch.uint8)
    gpu = torch.zeros_like(host, device="cuda")
    pool = cupy.get_default_pinned_memory_pool()

    def with_ferry() -> None:
        ferry.upload(gpu, host)
        ferry.trim()

    def with_cupy() -> None:
        pinned = np.frombuffer(cupy.cuda.alloc_pinned_memory(host.nbytes), np.uint8, host.nbytes)
        gpu.copy_(torch.from_numpy(pinned).copy_(host))
        del pinned
        pool.free_all_blocks()

    def time_once(run: Callable[[], None]) -> float:
        gpu.zero_()
        torch.cuda.synchronize()
        start = time.perf_counter()
        run()
        torch.cuda.synchronize()
        seconds = time.perf_counter() - start
        if not gpu.all():
            sys.exit(f"trim: {run.__name__} gave a wrong result")
        return seconds

    rounds = [(time_once(with_ferry), time_once(with_cupy)) for _ in range(1 + LEAST_ROUNDS)]
    ours, theirs = map(statistics.median, zip(*rounds[1:], strict=True))
    return Result("trim", host.nbytes, "pinned pool", ours, theirs, theirs / ours, LEAST_RATIO)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--json", action="store_true", help="print the results as JSON")
    parser.add_argument(
        "names", nargs="*", metavar="NAME", help="run only the cases whose names contain one"
    )
    options = parser.parse_args()

    def wanted(name: str) -> bool:
        return any(part in name for part in options.names or [""])

    hosts = Hosts()
    results: list[Result] = []
    with ThreadPoolExecutor(4) as crew:
        for case in cases():
            if wanted(f"{case.route.name}/{case.name}"):
                results += measure(case, hosts, crew)
    if wanted("trim"):
        results.append(measure_trim())
    if not results:
        parser.error(f"no case's name contains {' or '.join(options.names)}")

    if options.json:
        print(json.dumps([asdict(result) for result in results], indent=1))
        return
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}, CuPy {cupy.__version__}")
    for r in results:
        print(
            f"{r.case:33} ferry {r.ferry_seconds * 1e6:8.1f} us  "
            f"{r.baseline:13}{r.baseline_seconds * 1e6:8.1f} us  {r.ratio:5.2f}x  "
            f"target {r.target}x {'met' if r.ratio >= r.target else 'MISSED'}"
        )


if __name__ == "__main__":
    main()
