import pytest
from rewardlearn_example.table_features import ColumnChoice

from rewardlearn.testing import check_features, load_task

TOWNS = "Town,Schools,Code\nLund,12,A\nVisby,4,B\nKiruna,3,C\n"
QUESTIONS = """table,question,answer,split
towns.csv,How many schools does Visby have?,4,train
towns.csv,Which town has the most schools?,Lund,val
towns.csv,What is the code of Kiruna?,C,test
"""


@pytest.fixture
def task(tmp_path, monkeypatch):
    monkeypatch.setenv("REWARDLEARN_CACHE", str(tmp_path / "cache"))
    (tmp_path / "towns.csv").write_text(TOWNS)
    (tmp_path / "questions.csv").write_text(QUESTIONS)
    return load_task("tables", data_path=tmp_path / "questions.csv")


def test_the_set_keeps_its_contract(task):
    check_features(ColumnChoice(), task)


def test_the_intended_program_scores_better_than_another(task):
    (question,) = task.contexts("train")
    visby = 'v0 = (filter_str_contain_any all_rows ["visby"] r.town)'
    programs = [
        task.parse(question, f"{visby}; v_ans = (hop v0 r.{column})")
        for column in ("schools", "code")
    ]
    assert ColumnChoice()(question, programs) == [[0.5, False], [0, True]]
