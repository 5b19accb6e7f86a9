"""Measure the peak memory of one meta step of a language model, and of a step of TRL's SFTTrainer.

    OMP_NUM_THREADS=1 python benchmarks/lm_memory.py [--release PYTHON] [--lora-rank 0]

Each contender runs in a process of its own, on the CPU and in float32, with its default settings.
Each loads the model and makes one update on the same completions. A meta step also scores as many
validation completions. The figure is the process's peak resident memory, so it needs Linux.
PYTHON is an interpreter that has another release of rewardlearn and its plugin, to compare with.
"""

import argparse
import json
import os
import random
import resource
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, NoReturn

SENTENCE = "the sum of two and three is five so we take one more from each side to get an answer"
PER_PROMPT = 2


def write_samples(path: Path, options: argparse.Namespace) -> None:
    """Write completions that have exactly the wanted tokens, counting the one that ends them."""
    from transformers import AutoTokenizer

    tokenizer, rng = AutoTokenizer.from_pretrained(options.model), random.Random(0)

    def text(tokens: int) -> str:
        words = rng.choices(SENTENCE.split(), k=tokens)
        return str(tokenizer.decode(tokenizer(" " + " ".join(words)).input_ids[:tokens]))

    rows = [
        {"prompt": prompt, "completion": text(options.tokens - 1), "success": True, "split": split}
        for split in ("train", "val", "test")
        for prompt in [text(32) for _ in range(options.prompts)]
        for _ in range(PER_PROMPT)
    ]
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))


def finish() -> NoReturn:
    """Print this process's peak memory and CPU time, and end it before it validates or saves."""
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    usage = resource.getrusage(resource.RUSAGE_SELF)
    figures = [int(status["VmHWM"].split()[0]) / 1024, usage.ru_utime + usage.ru_stime]
    print(f"\n{json.dumps(figures)}", flush=True)
    os._exit(0)


def meta_steps(data: Path, options: argparse.Namespace) -> None:
    """Train by MeRL, and finish after the last update of the reward."""
    from torch.optim.optimizer import register_optimizer_step_post_hook

    import rewardlearn

    updates = []

    def count(*arguments: Any) -> None:
        updates.append(None)
        if len(updates) == 2 * options.steps:  # one of the policy, and one of the reward
            finish()

    register_optimizer_step_post_hook(count)
    rewardlearn.train(
        task="samples",
        data_path=data,
        policy={"model": options.model, "lora_rank": options.lora_rank},
        method="merl",
        steps=options.steps,
        batch_size=options.prompts,
        meta={"batch_size": options.prompts},
        run_dir=tempfile.mkdtemp(dir=data.parent),
    )


def trl_steps(data: Path, options: argparse.Namespace) -> None:
    """Fine-tune on the training completions, with the same adapters."""
    from datasets import Dataset
    from peft import LoraConfig
    from trl import SFTConfig, SFTTrainer

    rows = [json.loads(line) for line in data.read_text().splitlines()]
    rows = [
        {k: row[k] for k in ("prompt", "completion")} for row in rows if row["split"] == "train"
    ]
    settings = SFTConfig(
        output_dir=str(data.parent / "trl"),
        model_init_kwargs={"dtype": "float32"},
        per_device_train_batch_size=len(rows),
        max_steps=options.steps,
        use_cpu=True,
        bf16=False,
        save_strategy="no",
        report_to="none",
    )
    rank = options.lora_rank
    lora = LoraConfig(r=rank, lora_alpha=16, target_modules="all-linear") if rank else None
    SFTTrainer(
        options.model, settings, train_dataset=Dataset.from_list(rows), peft_config=lora
    ).train()
    finish()


def main() -> None:
    """Run each contender in turn, and print a table."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--release", metavar="PYTHON")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--tokens", type=int, default=512, help="in each completion")
    parser.add_argument(
        "--prompts", type=int, default=2, help=f"with {PER_PROMPT} completions each"
    )
    parser.add_argument("--lora-rank", type=int, default=8)
    parser.add_argument("--steps", type=int, default=1, help="Adam's state exists from the second")
    parser.add_argument("--child", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.child:
        kind, data = options.child
        {"meta": meta_steps, "trl": trl_steps}[kind](Path(data), options)
        sys.exit("the run ended before its last update")

    contenders = {"meta step": (sys.executable, "meta"), "TRL's step": (sys.executable, "trl")}
    if options.release:
        contenders["release's meta step"] = (options.release, "meta")
    peaks = {}
    with tempfile.TemporaryDirectory() as scratch:
        write_samples(data := Path(scratch, "samples.jsonl"), options)
        print(f"{'':<20} {'peak MiB':>9} {'CPU s':>6} {'ours / this':>12}")
        for name, (python, kind) in contenders.items():
            command = [python, __file__, *sys.argv[1:], "--child", kind, str(data)]
            done = subprocess.run(command, capture_output=True, text=True, check=False)
            if done.returncode:
                sys.exit(f"{name} failed:\n{done.stderr[-2000:]}")
            peaks[name], seconds = json.loads(done.stdout.splitlines()[-1])
            ratio = peaks["meta step"] / peaks[name]
            print(f"{name:<20} {peaks[name]:>9,.0f} {seconds:>6.0f} {ratio:>12.2f}", flush=True)


if __name__ == "__main__":
    main()
