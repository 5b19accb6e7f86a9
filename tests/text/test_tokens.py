import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rewardlearn.text.tokens import tokenize


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ('v0 = (filter_eq ["Zoë"] r.name);', "v0 = filter eq zoë r name"),
        ("a well-known 7 - 3", "a well known 7 - 3"),
        ("( 1,200.50 * 3.0 ) 100", "( 1200.5 * 3 ) 100"),
        ("[3,4] 5kg", "3 4 5 kg"),
        ("↑↑ →", "↑ ↑ →"),
        ("向左转", "向 左 转"),
        ("Zoe\u0308", "zoë"),
    ],
)
def test_words_numbers_and_symbols_are_tokens(text, tokens):
    assert tokenize(text) == tokens.split()


@settings(derandomize=True, max_examples=100)
@given(st.text(max_size=20), st.text(max_size=20))
def test_an_action_has_the_same_tokens_alone_as_in_a_text(before, action):
    tokens = tokenize(f"{before} {action}")
    assert tokens == tokenize(before) + tokenize(action)
    assert all(token.split() == [token] for token in tokens)
