import json
from pathlib import Path

import pytest
import torch
import transformers
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors

torch.set_num_threads(1)

CHAT = (
    "{% for m in messages %}{{ m.role[0] }}:{{ m.content }}</s>\n{% endfor %}"
    "{% if add_generation_prompt %}a:{% endif %}"
)


@pytest.fixture(autouse=True)
def _in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def characters(closes):
    tokens = ["<pad>", "</s>", "<unk>", "\n", *map(chr, range(32, 127))]
    tokenizer = Tokenizer(models.WordLevel({t: i for i, t in enumerate(tokens)}, "<unk>"))
    tokenizer.pre_tokenizer, tokenizer.decoder = (
        pre_tokenizers.Split("", "isolated"),
        decoders.Fuse(),
    )
    if closes:
        tokenizer.post_processor = processors.TemplateProcessing("$A </s>", None, [("</s>", 1)])
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizer, eos_token="</s>", pad_token="<pad>", unk_token="<unk>"
    )


@pytest.fixture(scope="session")
def tiny_models(tmp_path_factory):
    """Folders of small random models, which read one character a token."""
    common = {"vocab_size": 99, "eos_token_id": 1, "pad_token_id": 0, "bos_token_id": None}
    torch.manual_seed(0)
    llama = transformers.LlamaConfig(
        hidden_size=16,
        intermediate_size=24,
        num_hidden_layers=2,
        num_attention_heads=2,
        initializer_range=0.2,
        **common,
    )
    t5 = transformers.T5Config(
        d_model=16, d_kv=8, d_ff=24, num_layers=2, num_heads=2, decoder_start_token_id=0, **common
    )
    gpt2 = transformers.GPT2Config(n_embd=16, n_layer=1, n_head=2, initializer_range=0.2, **common)
    built = {
        "causal": transformers.LlamaForCausalLM(llama),
        "seq2seq": transformers.T5ForConditionalGeneration(t5),
        "positional": transformers.GPT2LMHeadModel(gpt2),
    }
    folders = {}
    for kind, model in built.items():
        folders[kind] = str(tmp_path_factory.mktemp(kind))
        tokenizer = characters(closes=kind == "seq2seq")
        tokenizer.chat_template = CHAT if kind == "causal" else None
        model.save_pretrained(folders[kind])
        tokenizer.save_pretrained(folders[kind])
    return folders


@pytest.fixture(params=["causal", "seq2seq"])
def model(request, tiny_models):
    return tiny_models[request.param]


@pytest.fixture
def write_samples(tmp_path):
    def write(rows, name="samples.jsonl"):
        (tmp_path / name).write_text("".join(json.dumps(row) + "\n" for row in rows))
        return tmp_path / name

    return write


@pytest.fixture
def sums(write_samples):
    """Twelve sums, each with a sound success, a lucky one and a failure."""
    rows = [
        {
            "prompt": f"{a}+{b}?",
            "completion": text,
            "success": success,
            "features": {"judge": judge},
            "id": f"{a}{b}{judge}",
        }
        for a in range(1, 5)
        for b in range(1, 4)
        for text, success, judge in [
            (f"{a}+{b}={a + b}", True, 1),
            (f"say 77 or {a + b}", True, 0),
            ("99", False, 0.5),
        ]
    ]
    return write_samples(rows)


@pytest.fixture
def read_lines():
    return lambda path: [json.loads(line) for line in Path(path).read_text().splitlines()]
