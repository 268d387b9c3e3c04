"""The Python package, with NumPy on the host and the bare driver on the GPU."""

import array
import ctypes
import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
from driver_array import Driver, Memory, UnversionedArray
from numpy.lib.stride_tricks import as_strided, sliding_window_view

import ferry


@pytest.fixture(scope="module")
def driver():
    return Driver()


def noise(shape, dtype=np.int32, seed=0):
    return np.random.default_rng(seed).integers(0, 100, shape).astype(dtype)


def assert_round_trip(driver, host, whole_shape=None, view=lambda whole: whole, **options):
    """The view gets `host`, the rest of the memory stays, and a download brings `host` back."""
    expected = noise(whole_shape or host.shape, host.dtype, seed=1)
    memory = Memory(driver, expected)
    gpu = memory.array(view)
    ferry.upload(gpu, host, **options)
    view(expected)[...] = host
    np.testing.assert_array_equal(memory.read(), expected, f"{gpu} from {host.strides}")

    wanted = host.copy()
    host[...] = 0
    ferry.download(host, gpu, **options)
    np.testing.assert_array_equal(host, wanted, f"{gpu} to {host.strides}")


@pytest.mark.parametrize("dtype", list("?bBhHiIlLqQefdFD"))
def test_every_numeric_type(driver, dtype):
    assert_round_trip(driver, noise((3, 5), dtype))


@pytest.mark.parametrize("stream", [None, 0])
@pytest.mark.parametrize("shape", [(), (1,), (0,), (3, 0, 2), (1, 1, 1), (2,) * 10, (3_000_001,)])
def test_any_shape(driver, shape, stream):
    assert_round_trip(driver, np.array(noise(shape)), stream=stream)


def random_view(random, shape):
    """The shape of an array, and a way to slice, reverse and transpose it into `shape`."""
    order = random.permutation(len(shape)) if random.random() < 0.4 else np.arange(len(shape))
    whole, slices = [], []
    for size in np.array(shape)[np.argsort(order)]:
        step, margin = random.choice([1, 1, 1, -1, 2, -3]), random.choice([0, 0, 1])
        whole.append(size * abs(step) + margin)
        slices.append((slice(margin, None), slice(None, None, step)))
    inside, stepped = zip(*slices, strict=True)
    return tuple(whole), lambda array: array[inside][stepped].transpose(order)


def test_any_strides_on_both_sides(driver):
    random = np.random.default_rng(7)
    for _ in range(300):
        shape = tuple(random.integers(1, 5, random.integers(1, 6)))
        host_shape, host_view = random_view(random, shape)
        whole = noise(host_shape, random.choice(list("BhfD")))
        before = whole.copy()
        assert_round_trip(driver, host_view(whole), *random_view(random, shape))
        np.testing.assert_array_equal(whole, before)


@pytest.mark.parametrize(
    "view", [np.transpose, np.flipud, np.fliplr, lambda a: a[:, ::2], lambda a: a[3:, 5:-1]]
)
def test_large_strided_host_arrays(driver, view):
    assert_round_trip(driver, view(noise((1100, 900))))


def test_a_batch_of_images_with_its_channels_moved(driver):
    assert_round_trip(driver, noise((3, 100, 120, 3)).transpose(0, 3, 1, 2))


def test_an_unaligned_host_array(driver):
    host = np.frombuffer(bytearray(4001), np.float32, offset=1)
    host[:] = noise(1000)
    assert_round_trip(driver, host)


@pytest.mark.parametrize(
    "view", [lambda a: np.broadcast_to(a, (4, 9)), lambda a: sliding_window_view(a, 3)]
)
def test_overlapping_elements_can_be_read(driver, view):
    row = noise(9)
    memory = Memory(driver, np.zeros(view(row).shape, np.int32))
    ferry.upload(memory.array(), view(row))
    np.testing.assert_array_equal(memory.read(), view(row))

    host = np.zeros(view(row).shape, np.int32)
    ferry.download(host, Memory(driver, row).array(view))
    np.testing.assert_array_equal(host, view(row))


def test_other_host_arrays(driver):
    memory = Memory(driver, np.zeros(3, np.uint8))
    ferry.upload(memory.array(), b"abc")
    through_dlpack = np.zeros(3, np.uint8)
    hosts = [bytearray(3), array.array("B", bytes(3)), (ctypes.c_uint8 * 3)()]
    for host in [*hosts, SimpleNamespace(__dlpack__=through_dlpack.__dlpack__)]:
        ferry.download(host, memory.array(kind=UnversionedArray))
    assert [bytes(host) for host in [*hosts, through_dlpack]] == [b"abc"] * 4


def test_the_producer_is_told_the_stream(driver):
    stream = driver.stream()
    gpu = Memory(driver, noise(4)).array()
    spellings = [
        stream,
        SimpleNamespace(cuda_stream=stream),
        SimpleNamespace(ptr=stream),
        SimpleNamespace(__cuda_stream__=lambda: (0, stream)),
    ]
    for given in [*spellings, 0, 2, None]:
        ferry.upload(gpu, noise(4), stream=given)
        driver("cuCtxSynchronize")
    gpu.__cuda_array_interface__ = {"stream": stream}
    ferry.upload(gpu, noise(4))
    assert gpu.streams_asked_for == [stream] * 4 + [1, 2, 1, stream]


@pytest.fixture
def slow_streams(driver):
    if not hasattr(driver.library, "stand_in_configure"):
        pytest.skip("only the stand-in can be slowed; PyTorch's tests do this on a GPU")
    driver.library.stand_in_configure(b"delay=5000")
    yield
    driver.library.stand_in_configure(b"delay=0")


@pytest.mark.parametrize("pinned", [False, True])
def test_copies_are_ordered_on_their_stream(driver, slow_streams, pinned):
    stream, host = driver.stream(), noise(100)
    first, second = Memory(driver, noise(100)), Memory(driver, noise(100))
    if pinned:
        driver("cuMemHostRegister_v2", host.ctypes.data, host.nbytes, 0)
    for seed in range(1, 9):
        host[:] = noise(100, seed=seed)
        ferry.upload(first.array(), host, stream=stream)
        host[:] = 0
        driver("cuMemcpyAsync", second.address, first.address, host.nbytes, stream)
        ferry.download(host, second.array(), stream=stream)
        np.testing.assert_array_equal(host, noise(100, seed=seed))
    if pinned:
        driver("cuMemHostUnregister", host.ctypes.data)


@pytest.mark.parametrize("upwards", [True, False])
def test_other_threads_run_during_a_copy(driver, upwards):
    host = noise(1 << 20)
    gpu = Memory(driver, host).array()
    go, ran = threading.Event(), []
    other = threading.Thread(target=lambda: (go.wait(), ran.append(True)))
    other.start()
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # so that only a call that gives up the GIL lets it run
    go.set()
    for _ in range(1000):
        if not ran:
            ferry.upload(gpu, host) if upwards else ferry.download(host, gpu)
    ran_in_time = bool(ran)
    sys.setswitchinterval(interval)
    other.join()
    assert ran_in_time


def test_many_threads_at_once(driver):
    def work(seed):
        assert_round_trip(driver, noise(300_000, seed=seed), stream=driver.stream())

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(8)))


@pytest.fixture
def other_gpu():
    if not os.environ["FERRY_TEST_DEVICES"].endswith("cuda:1"):
        pytest.skip("there is one GPU")
    return Driver(1)


def test_the_default_stream_is_that_of_the_arrays_gpu(driver, other_gpu, slow_streams):
    first, second = Memory(other_gpu, noise(100)), Memory(other_gpu, noise(100))
    host = noise(100)
    for seed, current in enumerate([driver.context, None, other_gpu.context] * 4):
        assert driver.library.cuCtxSetCurrent(current) == 0
        ferry.upload(first.array(), noise(100, seed=seed), stream=0)
        other_gpu("cuMemcpyAsync", second.address, first.address, host.nbytes, 0)
        ferry.download(host, second.array())
        assert driver.library.cuCtxSetCurrent(None) == 0
        np.testing.assert_array_equal(host, noise(100, seed=seed))


def test_a_stream_of_another_gpu_is_refused(driver, other_gpu):
    with pytest.raises(ferry.Error, match="belongs to context"):
        ferry.upload(Memory(other_gpu, noise(4)).array(), noise(4), stream=driver.stream())


def read_only(host):
    host.flags.writeable = False
    return host


@pytest.mark.parametrize(
    ("host", "error", "message"),
    [
        (noise((2, 3), np.float32), TypeError, "holds int32, but the host array holds float32"),
        (noise((2, 3), np.uint32), TypeError, "holds uint32"),
        (noise((2, 3), ">i4"), TypeError, "'>i' is not a number in this machine's byte order"),
        (np.zeros((2, 3), "i2,i2"), TypeError, "is not a number"),
        (noise((3, 2)), ValueError, r"has shape \(2, 3\), but the host array has \(3, 2\)"),
        (noise(6), ValueError, r"has \(6,\)"),
        ([1, 2, 3], TypeError, "expected an array in host memory, not this <class 'list'>"),
    ],
)
def test_a_wrong_host_array_is_refused(driver, host, error, message):
    memory = Memory(driver, noise((2, 3), seed=3))
    with pytest.raises(error, match=message):
        ferry.upload(memory.array(), host)
    with pytest.raises(error, match=message):
        ferry.download(host, memory.array())
    np.testing.assert_array_equal(memory.read(), noise((2, 3), seed=3))


def test_other_mistakes_are_refused(driver):
    memory = Memory(driver, noise(4))
    with pytest.raises(TypeError, match="expected an array on a CUDA GPU"):
        ferry.upload(noise(4), memory.array())
    with pytest.raises(TypeError, match="expected an array in host memory"):
        ferry.upload(memory.array(), memory.array())
    with pytest.raises(ValueError, match="the host array is read-only"):
        ferry.download(read_only(noise(4)), memory.array())
    with pytest.raises(ValueError, match="the GPU array is read-only"):
        ferry.upload(memory.array(read_only), noise(4))
    with pytest.raises(ferry.Error, match="overlap"):
        ferry.upload(memory.array(lambda a: as_strided(a, (4,), (0,))), noise(4))
    with pytest.raises(TypeError, match="expected a CUDA stream"):
        ferry.upload(memory.array(), noise(4), stream="default")
    with pytest.raises(OverflowError):
        ferry.upload(memory.array(), noise(4), stream=-1)


@pytest.mark.parametrize("stream", [None, 0])
def test_a_failure_of_the_library_names_the_python_line(driver, stream):
    too_long = Memory(driver, noise(4)).array(lambda a: as_strided(a, (1 << 22,)))
    names = {"ferry": ferry, "gpu": too_long, "host": np.zeros(1 << 22, np.int32), "s": stream}
    for line in range(1, 200):  # more places than are remembered, in code that is soon freed
        code = compile("\n" * (line - 1) + "ferry.upload(gpu, host, stream=s)", "a.py", "exec")
        for _ in range(2):
            with pytest.raises(ferry.Error, match=f"^a.py:{line}: ") as caught:
                exec(code, names)
            assert caught.value.status == "FERRY_OUT_OF_RANGE"


def test_no_reference_is_kept(driver):
    gpu, host, wrong = Memory(driver, noise(4)).array(), noise(4), noise(5)
    counts = [sys.getrefcount(thing) for thing in (gpu, gpu.view, host, wrong)]
    ferry.upload(gpu, host)
    ferry.download(host, gpu)
    with pytest.raises(ValueError, match="shape"):
        ferry.upload(gpu, wrong)
    assert [sys.getrefcount(thing) for thing in (gpu, gpu.view, host, wrong)] == counts


def test_limits_and_trim(driver):
    with pytest.raises(ferry.Error):
        ferry.set_limits(ring_bytes=1)
    with pytest.raises(ValueError, match="negative"):
        ferry.set_limits(threads=-1)
    ferry.trim()
    ferry.set_limits(threads=1, ring_bytes=1 << 20)
    assert_round_trip(driver, noise(1_000_000))
    ferry.set_limits()
