import math
from collections import Counter

import pytest
import torch
import transformers
from rewardlearn_lm.policy import HFPolicy

from rewardlearn import InputError
from rewardlearn.tasks.samples.prompt import Prompt
from rewardlearn.tasks.samples.task import SamplesTask
from rewardlearn.testing import check_meta_gradient

CHAT = [{"role": "system", "content": "Add."}, {"role": "user", "content": "1+2?"}]


def prompt(content):
    return Prompt(str(content), content, {})


def score(policy, groups):
    texts = [[(text,) for text in group] for group in groups.values()]
    return policy(policy.collate(list(map(prompt, groups)), texts))


def with_random_adapters(folder, **arguments):
    torch.manual_seed(0)
    policy = HFPolicy(folder, **arguments)
    for name, parameter in policy.named_parameters():
        if "lora_B" in name:
            torch.nn.init.normal_(parameter, std=0.05)
    return policy


@pytest.mark.parametrize("kind", ["causal", "seq2seq", "positional"])
def test_log_prob_under_padding_is_transformers_own_loss(tiny_models, kind):
    groups = {"1+2?": ["3", "it is 1+2=3"], "and a much longer question?": ["", "no idea"]}
    policy = with_random_adapters(tiny_models[kind]).train()
    tokenizer, expected = policy.tokens.tokenizer, []
    for question, text in ((q, text) for q, group in groups.items() for text in group):
        ids, labels = (
            tokenizer(question).input_ids,
            [*tokenizer(text, add_special_tokens=False).input_ids, 1],
        )
        count = len(labels)
        if kind != "seq2seq":
            ids, labels = ids + labels, [-100] * len(ids) + labels
        loss = policy.model(input_ids=torch.tensor([ids]), labels=torch.tensor([labels])).loss
        expected.append(-count * loss)
    torch.testing.assert_close(score(policy, groups).log_prob, torch.stack(expected))


@pytest.mark.parametrize(
    "arguments",
    [
        {},
        {"micro_batch_size": 1},
        {"gradient_checkpointing": True},
        {"gradient_checkpointing": True, "micro_batch_size": 3},
        {"lora_rank": 0},
    ],
    ids=str,
)
def test_the_meta_gradient_is_right(model, sums, arguments):
    check_meta_gradient(with_random_adapters(model, **arguments), SamplesTask(sums))


def test_gradient_checkpointing_keeps_fewer_tensors(model):
    def kept(**arguments):
        policy, sizes = HFPolicy(model, **arguments), []
        with torch.autograd.graph.saved_tensors_hooks(lambda t: sizes.append(t.numel()), id):
            score(policy, {"a question of some length": ["x"]})
        return sum(sizes)

    assert kept(gradient_checkpointing=True) < kept() / 3


def test_a_chat_is_scored_on_the_reply_and_the_end_of_its_turn(tiny_models):
    tokens = HFPolicy(tiny_models["causal"]).tokens
    assert tokens.tokenizer.decode(tokens.prompt(prompt(CHAT))) == "s:Add.</s>\nu:1+2?</s>\na:"
    assert tokens.tokenizer.decode(tokens.completion(prompt(CHAT), "3!")) == "3!</s>"
    with pytest.raises(InputError, match="no chat template"):
        HFPolicy(tiny_models["seq2seq"]).tokens.prompt(prompt(CHAT))


def test_a_long_prompt_loses_its_middle_and_a_long_completion_its_end(tiny_models):
    tokens = HFPolicy(tiny_models["causal"], max_prompt_tokens=5, max_completion_tokens=3).tokens
    assert tokens.tokenizer.decode(tokens.prompt(prompt("abcdefgh"))) == "abfgh"
    kept = [
        tokens.tokenizer.decode(tokens.completion(prompt("abcdefgh"), t)) for t in ("xy", "wxyz")
    ]
    assert kept == ["xy</s>", "wxy"]


@pytest.mark.parametrize("kind", ["causal", "seq2seq", "positional"])
@torch.no_grad()
def test_samples_follow_the_model_and_not_their_batch(tiny_models, kind):
    policy = with_random_adapters(tiny_models[kind], max_completion_tokens=6)
    policy._network.generation_config.repetition_penalty = 5.0
    short, long = prompt("1?"), prompt("a longer one?")
    assert policy.sample([short, long], 3, [5, 6])[0] == policy.sample([short], 3, [5])[0]
    assert len(set(policy.sample([short], 3, [5])[0])) > 1

    policy = with_random_adapters(tiny_models[kind], max_completion_tokens=1, micro_batch_size=999)
    counts = Counter(text for (text,) in policy.sample([short], 2000, [0])[0] if text)
    expected = 2000 * score(policy, {"1?": list(counts)}).log_prob.exp()
    assert ((torch.tensor(list(counts.values())) - expected).abs() < 5 * expected.sqrt() + 3).all()
    (beam,) = policy.beam_search([short], 3)
    best = next(each for each in beam if each.trajectory != ("",))
    assert math.exp(best.log_prob) == pytest.approx(expected.max().item() / 2000, rel=1e-4)


def test_only_trainable_parameters_are_stored(model):
    trained, fresh = with_random_adapters(model), HFPolicy(model)
    assert trained.state_dict()
    assert all("lora_" in name for name in trained.state_dict())
    fresh.load_state_dict(trained.state_dict())
    assert score(fresh, {"a": ["b"]}).log_prob == score(trained, {"a": ["b"]}).log_prob
    with pytest.raises(RuntimeError, match="only one of the two trains"):
        HFPolicy(model, lora_rank=0).load_state_dict(trained.state_dict())


def test_pickled_weights_are_not_loaded(tiny_models, tmp_path):
    model = transformers.AutoModelForCausalLM.from_pretrained(tiny_models["causal"])
    model.config.save_pretrained(tmp_path)
    transformers.AutoTokenizer.from_pretrained(tiny_models["causal"]).save_pretrained(tmp_path)
    torch.save(model.state_dict(), tmp_path / "pytorch_model.bin")
    with pytest.raises(InputError, match=r"cannot load the model.*safetensors"):
        HFPolicy(str(tmp_path))


def test_lengths_past_the_models_positions_are_refused(tiny_models):
    with pytest.raises(InputError, match="has 1024 positions"):
        HFPolicy(tiny_models["positional"], max_prompt_tokens=513)


SHOWS_ALL = (
    "{% for tool in tools or [] %}[{{ tool.name }}]{% endfor %}{% for m in messages %}"
    "{{ m.role[0] }}:{{ m.reasoning_content }}{{ m.content }}"
    "{% for call in m.tool_calls or [] %}!{{ call.function.name }}{% endfor %}</s>{% endfor %}"
    "{% if add_generation_prompt %}a:{% endif %}"
)


def test_reasoning_tools_and_calls_are_scored_under_any_template(tiny_models, write_samples):
    reply = {"role": "assistant", "content": "4", "reasoning_content": "2+2="}
    reply["tool_calls"] = [{"function": {"name": "add"}}]
    row = {"prompt": [{"role": "user", "content": "q"}], "completion": [reply]}
    row |= {"tools": [{"name": "add"}], "chat_template_kwargs": {"tokenize": True}}
    task = SamplesTask("unread")
    (context,) = task.read_questions(write_samples([row]))
    (((text,),),) = task.search([context])
    ignoring, showing = (HFPolicy(tiny_models["causal"]).tokens for _ in range(2))
    showing.tokenizer.chat_template = SHOWS_ALL
    decode = showing.tokenizer.decode
    assert decode(showing.prompt(context)) == "[add]u:q</s>a:"
    assert decode(showing.completion(context, text)) == "2+2=4!add</s>"
    assert decode(ignoring.completion(context, text)) == (
        '<think>\n2+2=\n</think>\n\n4\n<tool_call>\n{"name": "add"}\n</tool_call></s>'
    )
