"""The machines that a step can be compiled for without having them, by names such as "h100x8"."""

import contextlib
import dataclasses
import os
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import jax
from jax.experimental import topologies

from catjax.errors import CatjaxError
from catjax.training.meter import PEAK_TFLOPS

_GIB = 2**30
_GPUS_PER_HOST, _MOST_DEVICES = 8, 256
# Both choose among kernels by timing them, which needs the card.
_WITHOUT_A_CARD = {"xla_gpu_autotune_level": 0, "xla_gpu_enable_triton_gemm": False}


class Gpu(NamedTuple):
    """The properties of an NVIDIA card that XLA's compiler asks the driver for."""

    kind: str
    capability: tuple[int, int]
    memory_bytes: int
    bytes_per_second: int
    l2_mib: int
    clock_ghz: float
    cores: int
    fpus_per_core: int
    threads_per_core: int
    shared_kib_per_core: int

    def target_config(self) -> str:
        """Returns the card as XLA's `GpuTargetConfigProto`, in protobuf's text format."""
        shared, (major, minor) = 1024 * self.shared_kib_per_core, self.capability
        fields = {
            "device_memory_size": self.memory_bytes,
            "memory_bandwidth": self.bytes_per_second,
            "l2_cache_size": self.l2_mib * 2**20,
            "clock_rate_ghz": self.clock_ghz,
            "core_count": self.cores,
            "fpus_per_core": self.fpus_per_core,
            "threads_per_core_limit": self.threads_per_core,
            "shared_memory_per_core": shared,
            # CUDA's own limits, which are the same for all these cards.
            "shared_memory_per_block_optin": shared - 1024,
            "shared_memory_per_block": 48 * 1024,
            "threads_per_warp": 32,
            "threads_per_block_limit": 1024,
            "registers_per_core_limit": 2**16,
            "registers_per_block_limit": 2**16,
            "block_dim_limit_x": 2**31 - 1,
            "block_dim_limit_y": 2**16 - 1,
            "block_dim_limit_z": 2**16 - 1,
        }
        info = " ".join(f"{name}: {value}" for name, value in fields.items())
        info += f" cuda_compute_capability {{ major: {major} minor: {minor} }}"
        names = f'platform_name: "CUDA" device_description_str: "{self.kind}"'
        return f"gpu_device_info {{ {info} }} {names}"


class Tpu(NamedTuple):
    """A TPU chip, with libtpu's name for its generation."""

    kind: str
    generation: str
    memory_bytes: int


#: The A100 and H100 have the figures of XLA's own descriptions, which a test compares. XLA has no
#: description of the L4, whose 24 GB leave 22 GiB with ECC.
CHIPS: dict[str, Gpu | Tpu] = {
    "a100": Gpu(
        "NVIDIA A100-SXM4-80GB",
        (8, 0),
        85_100_068_864,
        2_039_040_000_000,
        40,
        1.41,
        108,
        64,
        2048,
        164,
    ),
    "a100-40gb": Gpu(
        "NVIDIA A100-SXM4-40GB",
        (8, 0),
        42_331_013_120,
        1_555_200_000_000,
        40,
        1.41,
        108,
        64,
        2048,
        164,
    ),
    "h100": Gpu(
        "NVIDIA H100 80GB HBM3",
        (9, 0),
        84_942_979_072,
        3_352_320_000_000,
        50,
        1.98,
        132,
        128,
        2048,
        228,
    ),
    "l4": Gpu("NVIDIA L4", (8, 9), 22 * _GIB, 300_000_000_000, 48, 2.04, 58, 128, 1536, 100),
    "v5e": Tpu("TPU v5 lite", "v5e", 16 * _GIB),
    "v6e": Tpu("TPU v6 lite", "v6e", 32 * 10**9),
}
# The shapes of the TPU slices, by their number of chips.
_SLICES = {1: "1x1", 4: "2x2", 8: "2x4", 16: "4x4", 32: "4x8", 64: "8x8", 128: "8x16", 256: "16x16"}


@dataclasses.dataclass(frozen=True)
class Target:
    """A number of equal chips."""

    name: str
    chip: Gpu | Tpu
    count: int

    @classmethod
    def named(cls, name: str) -> "Target":
        """Parses CHIP or CHIPxCOUNT, and raises `CatjaxError` if there is no such machine."""
        match = re.fullmatch(r"(.+?)(?:x(\d{1,9}))?", name.lower())
        if not match or match[1] not in CHIPS:
            raise CatjaxError(
                f"unknown --target '{name}': give one of {', '.join(CHIPS)}, with any count after "
                "an x, as in h100x8"
            )
        chip, count = CHIPS[match[1]], int(match[2] or 1)
        if isinstance(chip, Tpu) and count not in _SLICES:
            raise CatjaxError(f"--target {name}: a slice has {', '.join(map(str, _SLICES))} chips")
        if isinstance(chip, Gpu) and not (
            0 < count <= _MOST_DEVICES and count % min(count, _GPUS_PER_HOST) == 0
        ):
            raise CatjaxError(
                f"--target {name}: give 1 to {_GPUS_PER_HOST} GPUs, or a multiple of "
                f"{_GPUS_PER_HOST} up to {_MOST_DEVICES}"
            )
        return cls(name, chip, count)

    @property
    def peak_flops(self) -> float:
        """The published FLOP/s of all the chips together, in bfloat16."""
        return PEAK_TFLOPS[self.chip.kind] * 1e12 * self.count

    @property
    def memory_bytes(self) -> int:
        """The memory that JAX takes on each chip, which by default is 75% of a GPU's."""
        if isinstance(self.chip, Tpu):
            return self.chip.memory_bytes
        share = os.environ.get("XLA_PYTHON_CLIENT_MEM_FRACTION", "0.75")
        try:
            return int(self.chip.memory_bytes * float(share))
        except ValueError:
            raise CatjaxError(f"XLA_PYTHON_CLIENT_MEM_FRACTION is not a number: {share}") from None

    @property
    def compiler_options(self) -> Mapping[str, Any]:
        """What XLA needs to compile without the chips."""
        return _WITHOUT_A_CARD if isinstance(self.chip, Gpu) else {}

    def devices(self) -> list[jax.Device]:
        """Returns devices that JAX can compile for, but not run on."""
        if isinstance(self.chip, Tpu):
            return self._tpus(self.chip)
        per_host = min(self.count, _GPUS_PER_HOST)
        # On a machine without a card, the plugin's check of CUDA's libraries would disable it.
        has_card = os.path.exists("/dev/nvidiactl")
        try:
            with _environment({} if has_card else {"JAX_SKIP_CUDA_CONSTRAINTS_CHECK": "1"}):
                return topologies.get_topology_desc(
                    self.name,
                    "cuda",
                    target_config=self.chip.target_config(),
                    topology=f"1x{self.count // per_host}x{per_host}",
                ).devices
        except NotImplementedError:
            raise CatjaxError(
                f'--target {self.name} needs JAX\'s CUDA plugin: pip install ".[plan]". If it is '
                "installed and this machine has no GPU, set JAX_PLATFORMS=cpu"
            ) from None

    def _tpus(self, chip: Tpu) -> list[jax.Device]:
        single = {"chips_per_host_bounds": (1, 1, 1)} if self.count == 1 else {}
        try:
            with _environment({"TPU_SKIP_MDS_QUERY": "1"}):  # It would ask Google Cloud otherwise.
                name = f"{chip.generation}:{_SLICES[self.count]}"
                return topologies.get_topology_desc(name, "tpu", **single).devices
        except RuntimeError as error:
            raise CatjaxError(
                f'--target {self.name} needs libtpu: pip install ".[tpu]". {error}'
            ) from None


@contextlib.contextmanager
def _environment(defaults: Mapping[str, str]) -> Iterator[None]:
    """Sets those of the variables that are not set, for the length of the block."""
    added = {name: value for name, value in defaults.items() if name not in os.environ}
    os.environ.update(added)
    try:
        yield
    finally:
        for name in added:
            del os.environ[name]
