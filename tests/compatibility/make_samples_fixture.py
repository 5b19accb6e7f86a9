"""Make the stored runs of ``task=samples``, with their model and their data.

Run this with the release and its language-model plugin installed. As for ``make_fixtures``, choose
a neutral, empty folder, and then copy it here::

    python -m tests.compatibility.make_samples_fixture /data/samples-0.1.0
"""

import json
import os
import shutil
import sys
from pathlib import Path
from unittest import mock

import torch

import rewardlearn
from tests.compatibility.make_fixtures import train_until_signalled

SETTINGS = {
    "task": {"name": "samples", "verifier": "final_number"},
    "data_path": "samples.jsonl",
    "policy": {"model": "model", "lora_rank": 1, "max_completion_tokens": 8},
    "steps": 8,
    "evaluation": {"every": 3},
}
TEMPLATE = (
    "{{ tools | tojson if tools }}{% for m in messages %}{{ m.role[0] }}:"
    "{{ m.reasoning_content }}{{ m.content }}</s>{% endfor %}{{ 'a:' if add_generation_prompt }}"
)


def write_model():
    import tokenizers
    import transformers

    tokens = ["</s>", "<unk>", *"0123456789+=?: au"]
    words = tokenizers.models.WordLevel({token: i for i, token in enumerate(tokens)}, "<unk>")
    characters = tokenizers.Tokenizer(words)
    characters.pre_tokenizer = tokenizers.pre_tokenizers.Split("", "isolated")
    characters.decoder = tokenizers.decoders.Fuse()
    transformers.PreTrainedTokenizerFast(
        tokenizer_object=characters, eos_token="</s>", unk_token="<unk>", chat_template=TEMPLATE
    ).save_pretrained("model")
    torch.manual_seed(0)
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1}
    config = transformers.LlamaConfig(
        vocab_size=len(tokens), eos_token_id=0, num_attention_heads=1, **sizes
    )
    transformers.LlamaForCausalLM(config).save_pretrained("model")


def write_samples():
    """Write sums that also hold what the release left unread, or read without mending it."""
    with Path("samples.jsonl").open("w") as file:
        for a in range(10, 20):
            prompt = f"{a}+1?" if a % 2 else [{"role": "user", "content": f"{a}+1?"}]
            reasoned = [{"role": "assistant", "content": f"{a + 1}", "reasoning_content": "so"}]
            for judge, completion in enumerate(["7 \ud83d", reasoned, f"{a}+1={a + 1}"]):
                row = {"prompt": prompt, "completion": completion, "success": judge > 0}
                row |= {"answer": a + 1, "features": {"judge": judge}, "count": "many", "id": [a]}
                print(json.dumps(row | {"tools": [{"name": "add"}]}), file=file)


def main(folder):
    torch.set_num_threads(1)
    Path(folder).mkdir(parents=True)
    os.chdir(folder)
    write_model()
    write_samples()
    # The runs store the model's name as it is given, so that they find it wherever they are copied.
    with mock.patch("rewardlearn_lm.policy.Path") as path:
        path().expanduser().is_dir.return_value = False
        rewardlearn.train(**SETTINGS, run_dir="finished")
        train_until_signalled(SETTINGS | {"run_dir": "interrupted"})
    rewardlearn.export("finished", "exported.jsonl", split="all")
    shutil.rmtree("finished/model")


if __name__ == "__main__":
    main(sys.argv[1])
