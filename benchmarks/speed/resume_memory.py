"""Compares the peak resident memory of a fresh run and of the same run resumed, on a CPU."""

import os
import subprocess
import sys
import tempfile

import catjax
from catjax.data import synthetic

# With one pair in a batch, the state is most of the memory.
_SETTINGS = """model.width=1024 model.mlp_width=4096 model.encoder_layers=2 model.copy_taps=0
    train.batch_size=1 train.validation_pairs=1 train.rouge_articles=0 train.shuffle=global"""


def peak_mib(folder: str, steps: int) -> float:
    """Trains up to `steps` in a new process, and returns its peak resident memory."""
    argv = [sys.executable, "-m", "catjax", "train", "--config", "quickstart", "--device", "cpu"]
    argv += ["--data", f"{folder}/data", "--workdir", f"{folder}/run", *_SETTINGS.split()]
    env = os.environ | {"JAX_ENABLE_COMPILATION_CACHE": "false"}
    _, status, usage = os.wait4(subprocess.Popen([*argv, f"train.steps={steps}"], env=env).pid, 0)
    if status:
        sys.exit("training failed")
    return usage.ru_maxrss / 1024


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        with open(pairs := f"{folder}/pairs.jsonl", "w") as file:
            file.writelines(record.to_json() + "\n" for record in synthetic.corpus()["train"][:200])
        catjax.prepare(pairs, config="quickstart", out=f"{folder}/data", workers=1)
        fresh, resumed = peak_mib(folder, 2), peak_mib(folder, 4)
    print(f"fresh {fresh:,.0f} MiB, resumed {resumed:,.0f} MiB: {resumed / fresh:.2f} times")


if __name__ == "__main__":
    main()
