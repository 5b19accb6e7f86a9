from rewardlearn.tasks.tables.linking import Linker
from rewardlearn.tasks.tables.space import members
from rewardlearn.tasks.tables.table import Column, Table
from rewardlearn.tasks.tables.wikisql.grammar import WikiSQLSpace

MATCHES = Table(
    "matches",
    [
        Column("Home team", "text", ["são paulo", "new york", "york", "new york"]),
        Column("Date", "text", ["4 may 2001", "11 may 2001", "18 may 2001", "tba"]),
        Column("Goals", "number", [2.0, 0.0, 2.0, None]),
        Column("Crowd", "number", [35000.0, 1200.0, 800.0, 2.0]),
    ],
)


def ask(text, table=MATCHES):
    return Linker(table, WikiSQLSpace).link("q", text)


def every_program(question):
    space = question.space

    def walk(state, prefix):
        assert space.legal(state)
        for choice in members(space.legal(state)):
            program = (*prefix, space.candidates[choice].expression)
            if space.final >> choice & 1:
                yield program
            else:
                yield from walk(space.advance(state, choice), program)

    return list(walk(space.start, ()))
