"""The findings beside each label's metrics, as words and cells for the terminal and the report."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from mgel_tf.evaluation.classes import CLASS_METRICS
from mgel_tf.evaluation.findings import Findings
from mgel_tf.evaluation.flagging import ACTIONS
from mgel_tf.evaluation.metrics import NAMES
from mgel_tf.formatting import figure, one_line, percent

_CHANGES_SHOWN = 50  # in each direction
_SHOWN_CHARACTERS = 200


class Table(NamedTuple):
    title: str
    method: str
    rows: list[list[str]]  # with the header
    text: bool = False  # whether the last column quotes users' texts


def tables(findings: Findings) -> Iterator[Table]:
    yield _flags(findings)
    yield from class_tables(findings.classes)
    if findings.actions:
        yield _actions(findings)
    if findings.other:
        yield from _changes(findings)
    if findings.by:
        yield _groups(findings)
    if findings.matched:
        yield _matched(findings.matched)


def class_tables(found: Mapping[str, Any]) -> Iterator[Table]:
    if not found:
        return
    names = [one_line(name) for name in found["names"]]
    counts = zip(names, found["confusion"], strict=True)
    yield Table(
        "Confusion matrix",
        "A row for each true class, and a column for each predicted one.",
        [["True class", *names], *([name, *map("{:,}".format, own)] for name, own in counts)],
    )
    rows = [
        [name, f"{own['rows']:,}", *(figure(own[key]) for key in CLASS_METRICS)]
        for name, own in zip(names, found["by_class"].values(), strict=True)
    ]
    yield Table(
        "By class",
        f"Each text takes its likeliest class. Accuracy is {figure(found['accuracy'])}, and macro"
        f" F1 {figure(found['macro_f1'])}.",
        [["Class", "Rows", *(NAMES[key] for key in CLASS_METRICS)], *rows],
    )


def _flags(findings: Findings) -> Table:
    own = findings.flagged
    rows = [
        ["Rows", f"{own['rows']:,}"],
        ["Flagged", f"{own['flags']:,} ({percent(own['share'])})"],
    ]
    method = "A text is flagged when any label reaches its threshold."
    if findings.actions:
        method += " So is one with a blocked word."
    if findings.labels:
        method += " It is abusive when any of the file's labels says so."
        rows += [
            [f"{name} per 1,000 posts", figure(own[f"{key}_per_1000"], 1)]
            for key, name in (("false_alarms", "False alarms"), ("misses", "Misses"))
        ]
        rows += [[key.title(), figure(own[key])] for key in ("precision", "recall")]
    return Table("What is flagged, by any label", method, [["Figure", "Value"], *rows])


def _actions(findings: Findings) -> Table:
    shares = {"share": "Share"}
    method = "What the policy does with each text, and by which of its rules."
    if findings.labels:
        shares |= {"abusive": "Abusive", "of_all_abuse": "Of all abuse"}
        method += " For hide, the last two shares are its precision and its recall."
    rows = [
        [action, f"{own['rows']:,}", *(percent(own[key]) for key in shares)]
        + [", ".join(f"{rule} {count:,}" for rule, count in own["rules"].items())]
        for action, own in findings.actions.items()
    ]
    return Table("Actions", method, [["Action", "Rows", *shares.values(), "Rules"], *rows])


def _changes(findings: Findings) -> Iterator[Table]:
    changes = findings.changes
    kinds = [(True, "Newly flagged", changes["newly_flagged"])]
    kinds += [(False, "No longer flagged", changes["no_longer_flagged"])]
    if findings.actions:
        kinds = [(True, "Stricter", changes["stricter"]), (False, "Milder", changes["milder"])]
    yield Table(
        "Verdicts that change",
        f"From {findings.other_name} to {findings.name}, {changes['changed']:,} of"
        f" {len(findings.rows):,} verdicts change ({percent(changes['share'])}).",
        [["Change", "Rows"], *([title, f"{count:,}"] for _, title, count in kinds)],
    )
    for stricter, title, count in kinds:
        rows = [row for row in changes.get("rows", ()) if _is_stricter(row) == stricter]
        method = "Each score is the highest of a model's labels."
        if count > _CHANGES_SHOWN:
            method += f" These {_CHANGES_SHOWN} moved most, and --format=json has all {count:,}."
        if rows:
            cells = map(_changed_row, rows[:_CHANGES_SHOWN])
            yield Table(title, method, [["Place", "Was", "Now", "Text"], *cells], text=True)


def _is_stricter(row: Mapping[str, Any]) -> bool:
    if "action" in row:
        return ACTIONS.index(row["action"]) > ACTIONS.index(row["against_action"])
    return bool(row["flagged"])


def _changed_row(row: Mapping[str, Any]) -> list[str]:
    both = (
        f"{figure(max(row[scores].values()), 3)} {row.get(action, '')}".strip()
        for scores, action in (("against", "against_action"), ("scores", "action"))
    )
    return [row["place"], *both, one_line(row["text"], _SHOWN_CHARACTERS)]


def _groups(findings: Findings) -> Table:
    def cells(group: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
        own = group["flagged"]
        yield from (("Rows", f"{own['rows']:,}"), ("Flagged", percent(own["share"])))
        for action in ACTIONS[1:] if findings.actions else ():
            yield action.title(), percent(group["actions"][action]["share"])
        if findings.other:
            yield "Changed", percent(group["changes"]["share"])
        if findings.labels:
            yield "Abusive", f"{own['positives']:,}"
            yield from ((key.title(), figure(own[key], 3)) for key in ("precision", "recall"))
            yield "False alarms", percent(own["false_alarms"])
        for label in findings.labels:
            yield f"ROC AUC, {label}", figure(group["labels"].get(label, {}).get("roc_auc"), 3)

    found = [(one_line(name, 60), [*cells(own)]) for name, own in findings.groups.items()]
    header = [str(findings.by), *(title for title, _ in found[0][1])]
    return Table(
        f"By {findings.by}",
        "Flags are by any label. False alarms are a share of the benign rows. The figures of a"
        " small group are mostly chance.",
        [header, *([name, *(cell for _, cell in own)] for name, own in found)],
    )


def _matched(matched: Mapping[str, Any]) -> Table:
    def cells(level: Mapping[str, Any]) -> dict[str, str]:
        both = level["stored"], level["model"]
        return {
            "Stored": f"{level['stored_threshold']:g}",
            "Ours": figure(level["threshold"]),
            "On the Perspective route": figure(level["perspective_threshold"]),
            "Flags": " / ".join(f"{own['flags']:,}" for own in both),
            "By both": f"{level['both_flag']:,}",
            **{
                key.title(): " / ".join(figure(own[key], 3) for own in both)
                for key in ("precision", "recall")
                if key in both[0]
            },
        }

    rows = [cells(level) for level in matched["thresholds"]]
    return Table(
        "Thresholds that flag as many",
        f"For each threshold on the stored scores, the one for {matched['label']} of"
        f" {matched['model']}. A pair of figures is the stored scores' and then ours."
        " --format=json has every digit.",
        [[*rows[0]], *([*row.values()] for row in rows)],
    )
