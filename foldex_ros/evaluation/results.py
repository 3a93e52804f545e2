"""All the figures for a set of trials, as one JSON-ready value, and how they are written out."""

from collections.abc import Collection, Sequence
from operator import attrgetter
from typing import Any

from foldex_ros.config.campaign import Scoring
from foldex_ros.evaluation.book import Book
from foldex_ros.evaluation.comparisons import compare
from foldex_ros.evaluation.plan import Slot
from foldex_ros.evaluation.scores import MOVING_GROUPINGS, Outcome, grouped, score

HEADINGS = ("Success", "Mean time", "Neatness", "FoldScore")


def kind_of(book: Book, slot: Slot) -> dict[str, str]:
    task = book.protocol["cells"][slot.cell].get("moving_task")
    return {key: task[key] for key in MOVING_GROUPINGS} if task else {}


def outcomes_of(book: Book) -> list[Outcome]:
    return [
        Outcome(
            task=record.slot.task,
            success=record.success,
            duration_s=record.duration_s,
            neatness=book.neatness(record),
            policy=record.slot.entrant,
            start=str(record.slot.seed),
            track=book.protocol["policies"][record.slot.policy]["track"],
            scene=record.episode.scene,
            embodiment=record.episode.embodiment,
            **kind_of(book, record.slot),
        )
        for record in book.records.values()
        if record.episode
    ]


def results(
    outcomes: Sequence[Outcome],
    scoring: Scoring,
    by: Collection[str],
    families: Sequence[Collection[tuple[str, str]]] = (),
) -> dict[str, Any]:
    """Policies come best first. With one policy, its `tasks` and `overall` are at the top too.

    If `families` of pairs are given, only those are compared, and each is adjusted by itself.
    """
    folded = not any(each.family for each in outcomes)

    def scored(some: Sequence[Outcome]) -> dict[str, Any]:
        found = {
            name: score(own, scoring) for name, own in grouped(some, attrgetter("policy")).items()
        }
        tasks, overalls = {each.task for each in some}, [each["overall"] for each in found.values()]
        for each in found.values():  # A mean over fewer categories is not comparable.
            each["overall"]["missing_tasks"] = missing = sorted(tasks - each["tasks"].keys())
            if missing:
                each["overall"]["foldscore"] = each["overall"]["intervals"]["foldscore"] = None
            for row in () if folded else (each["overall"], *each["tasks"].values()):
                row |= {"unrated": 0, "quality": None, "foldscore": None}
                row["intervals"] |= {"quality": None, "foldscore": None}
        rated = folded and not any(row["unrated"] for row in overalls)
        measure = "foldscore" if rated else "success_rate"

        def rank(name: str) -> tuple[int, float, float, str]:
            row = found[name]["overall"]
            return len(row["missing_tasks"]), -(row[measure] or 0), row["mean_time_s"] or 0, name

        return {name: found[name] for name in sorted(found, key=rank)}

    policies = scored(outcomes)
    groups = {
        name: {
            value: scored(some)
            for value, some in sorted(grouped(outcomes, attrgetter(name)).items())
        }
        for name in by
    }
    return (next(iter(policies.values())) if len(policies) == 1 else {}) | {
        "policies": policies,
        "comparisons": [
            row for pairs in families or [()] for row in compare(outcomes, scoring, pairs)
        ],
        "headings": HEADINGS if folded else HEADINGS[:2],
        "groups": groups,
        "settings": scoring.model_dump(mode="json"),
    }


def settings_text(scoring: Scoring) -> str:
    trials = "the successful trials" if scoring.quality_over == "successes" else "all trials"
    levels = ", ".join(f"{each:g}" for each in scoring.quality)
    return (
        f"T_max is {scoring.t_max_s:g} s; Q averages {trials}; neatness 0 to 5 counts as {levels}. "
        "These three are our inferences, so the scores are not FolDeX leaderboard scores."
    )


def clock(seconds: float) -> str:
    whole = round(seconds)
    return f"{seconds:.1f} s" if whole < 60 else f"{whole // 60}:{whole % 60:02}"


def cells(row: dict[str, Any]) -> list[tuple[str, str]]:
    """Return the value and the interval under each of HEADINGS."""

    def cell(name: str, form: Any) -> tuple[str, str]:
        ends = row["intervals"].get(name)
        return "-" if row[name] is None else form(row[name]), " to ".join(map(form, ends or ()))

    unrated = (f"{row['unrated']} unrated", "") if row["unrated"] else None
    missing = (
        ("none", f"lacks {', '.join(row['missing_tasks'])}") if row.get("missing_tasks") else None
    )
    return [
        cell("success_rate", "{:.0%}".format),
        cell("mean_time_s", clock),
        unrated or cell("neatness", "{:.2f}".format),
        missing
        or cell(
            "foldscore", lambda value: f"{value + 1e-9:.2f}"
        ),  # A half rounds up, as the paper's do.
    ]
