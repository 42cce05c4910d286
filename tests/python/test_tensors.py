import ctypes
import gc
import os
import struct
import subprocess
import sys
import textwrap
import weakref

import numpy as np
import pytest

import ingot

SAXPY = """
typedef struct { uint32_t count; float a; } Parameters;
INGOT_KERNEL(saxpy, Parameters, p, INGOT_IN(float, x), INGOT_OUT(float, y))
  const uint32_t i = global_id(0);
  if (i < p.count) y[i] += p.a * x[i] + OFFSET;
INGOT_END
"""
every_device = pytest.mark.parametrize("device", ingot.devices(), ids=str)


class Parameters(ctypes.Structure):
    _fields_ = [("count", ctypes.c_uint32), ("a", ctypes.c_float)]


@every_device
def test_ops_give_the_results_of_numpy(device):
    a, b = np.random.default_rng(0).uniform(0.1, 2, (2, 5, 7)).astype(np.float32)
    x, y = ingot.tensor(a, device=device), ingot.tensor(b.tolist(), device=device)
    for result, expected in [
        ((2 - x) * y / 3 + -x, (2 - a) * b / 3 + -a),
        (1 + 2 * x - 1 / y - x / y, 1 + 2 * a - 1 / b - a / b),
        (x @ y.transpose(), a @ b.T),
        (x.exp() + x.log() + x.sqrt() + x.tanh(), np.exp(a) + np.log(a) + np.sqrt(a) + np.tanh(a)),
        (x.sigmoid(), 1 / (1 + np.exp(-a))),
        (x.softmax(), np.exp(a) / np.exp(a).sum(-1, keepdims=True)),
        (x.reshape((7, 5)).sum(0), a.reshape(7, 5).sum(0)),
        (x.mean(), a.mean()),
    ]:
        assert (result.shape, result.device) == (expected.shape, device)
        np.testing.assert_allclose(np.from_dlpack(result.to("cpu")), expected, rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("dtype", ["f4", "f2", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"])
def test_memory_is_shared_both_ways(dtype):
    array = np.arange(7, dtype=dtype)[1:].reshape(2, 3)
    tensor = ingot.from_dlpack(array)
    back = np.from_dlpack(tensor)
    back[1, 2] = 99
    assert tensor.tolist() == array.tolist() == [[1, 2, 3], [4, 5, 99]]
    assert (back.dtype, tensor.dtype) == (array.dtype, f"{dtype[0]}{8 * int(dtype[1])}")


def test_a_tensor_changes_in_place_and_is_copied_on_request():
    array = np.array([1, 2], np.float32)
    tensor = ingot.from_dlpack(array)
    copy = np.from_dlpack(tensor, copy=True)
    tensor += 1
    tensor *= tensor
    assert (array.tolist(), copy.tolist(), (copy + tensor).tolist()) == ([4, 9], [1, 2], [5, 11])
    assert (bool(tensor.sum() * 0), float(tensor.sum())) == (False, 13)
    with pytest.raises(ValueError, match="does not fit"):
        tensor += ingot.zeros((2, 2), device="cpu")


def test_an_array_that_refuses_to_be_shared_is_not():
    class Guarded(np.ndarray):
        def __dlpack__(self, **options):
            raise BufferError("it needs a gradient")

    with pytest.raises(BufferError, match="gradient"):
        ingot.from_dlpack(np.zeros(2, np.float32).view(Guarded))


def test_shared_memory_lives_as_long_as_any_view():
    array = np.arange(4, dtype=np.float32)
    alive = weakref.ref(array)
    last = np.from_dlpack(ingot.from_dlpack(array).reshape([2, 2]))
    del array
    gc.collect()
    assert alive() is not None
    assert last.tolist() == [[0, 1], [2, 3]]
    del last
    gc.collect()
    assert alive() is None


def test_what_cannot_be_shared_is_refused_and_can_be_copied():
    matrix = np.arange(6, dtype=np.float32).reshape(2, 3)
    unaligned = np.frombuffer(bytearray(9), np.float32, offset=1)
    for array in (matrix.T, matrix[:, ::2], np.frombuffer(bytes(8), np.float32), unaligned):
        with pytest.raises(BufferError, match="ingot.tensor"):
            ingot.from_dlpack(array)
        assert ingot.tensor(array).tolist() == array.tolist()
    with pytest.raises(TypeError, match="float64"):
        ingot.from_dlpack(np.zeros(2))


def test_lists_scalars_and_empty_arrays_keep_their_values():
    assert ingot.tensor([[2**62 + 1], [-3]], "i64").tolist() == [[2**62 + 1], [-3]]
    assert ingot.tensor([2**64 - 1], "u64").tolist() == [2**64 - 1]
    assert ingot.tensor(1.5, "bf16").tolist() == 1.5
    assert ingot.tensor([[], []]).tolist() == [[], []]
    assert ingot.tensor(np.array([0.1, 2])).tolist() == np.array([0.1, 2], np.float32).tolist()
    assert np.from_dlpack(ingot.from_dlpack(np.zeros((0, 3), np.float32))).shape == (0, 3)
    assert repr(ingot.zeros((2, 3), "i32", "cpu")) == "<Tensor i32 [2, 3] on cpu:0>"
    with pytest.raises(OverflowError):
        ingot.tensor([300], "i8")
    with pytest.raises(TypeError, match="float64"):
        ingot.tensor(np.array([16777217.0]), "i64")
    with pytest.raises(ValueError, match="one length"):
        ingot.tensor([[1], [2, 3]])
    with pytest.raises(ValueError, match=r"\[2\].*\[3\]"):
        ingot.zeros(2) + ingot.zeros(3)


@every_device
def test_a_kernel_of_ones_own_runs(device):
    x = np.arange(1000, dtype=np.float32)
    y = ingot.zeros(1000, device=device)
    saxpy = ingot.Kernel(SAXPY, "saxpy", device, {"OFFSET": 1})
    saxpy.launch(1000, struct.pack("If", 1000, 2), ingot.tensor(x, device=device), y)
    saxpy.launch([1000], Parameters(1000, 3), ingot.tensor(x, device=device), y, group=64)
    assert y.tolist() == (5 * x + 2).tolist()
    with pytest.raises(ValueError, match="2 buffers"):
        saxpy.launch(1000, Parameters(1000, 3), y)
    with pytest.raises(ValueError, match="source:5.*OFFSET"):
        ingot.Kernel(SAXPY, "saxpy", device)


def test_cuda_memory_is_shared_on_the_stand_in():
    if "ON_CUDA_STAND_IN" not in os.environ:
        pytest.skip("this build has no CUDA")
    code = f"""
        import ingot, struct
        x = ingot.tensor([1, 2], device="cuda")
        view = ingot.from_dlpack(x)
        ingot.Kernel({SAXPY!r}, "saxpy", "cuda", dict(OFFSET=0)).launch(2, struct.pack("If", 2, 10), x + 0, view)
        print(x.__dlpack_device__(), view.device, x.tolist())
    """
    command = [os.environ["ON_CUDA_STAND_IN"], sys.executable, "-B", "-c", textwrap.dedent(code)]
    assert subprocess.check_output(command, text=True) == "(2, 0) cuda:0 [11.0, 22.0]\n"
