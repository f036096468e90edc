"""Runs Bitwuzla, in a process of its own so that it can be stopped.

It reads query.smt2, and from the file that is named the goals and the terms to show. It tries each goal afresh, which
lets it cut the query down to that goal. answer.json gets the first answer that is not unsat, and the terms' values.
"""

import json
import sys
from pathlib import Path

import bitwuzla

_LOGGED_CHARACTERS = 200  # the logged start of each goal


def solve(goals: list[str], shown: list[str]) -> tuple[str, list[str]]:
    """Return the first answer that is not unsat, and the values of the shown terms if it is sat."""
    terms = bitwuzla.TermManager()
    options = bitwuzla.Options()
    options.set(bitwuzla.Option.PRODUCE_MODELS, True)
    parser = bitwuzla.Parser(terms, options)
    parser.parse("query.smt2", True)
    facts = parser.bitwuzla().get_assertions()
    wanted = [parser.parse_term(term) for term in shown]
    for goal in goals:
        solver = bitwuzla.Bitwuzla(terms, options)
        solver.assert_formula(*facts, parser.parse_term(goal))
        answer = str(solver.check_sat())
        print(answer, goal[:_LOGGED_CHARACTERS], flush=True)
        if answer != "unsat":
            return answer, [str(solver.get_value(term)) for term in wanted if answer == "sat"]
    return "unsat", []


if __name__ == "__main__":
    Path("answer.json").write_text(json.dumps(solve(*json.loads(Path(sys.argv[1]).read_text()))))
