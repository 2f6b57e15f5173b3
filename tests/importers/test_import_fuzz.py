"""Random backlogs in every format: written untidily, damaged, and edited between imports."""

import csv
import io
import json
from itertools import count
from random import Random
from typing import NamedTuple

import pytest

from fuzz.effort import SCALE
from loopx.importers import formats

ROUNDS = 40 * SCALE
WORDS = ["ship", "Task", "title", "café", "修复", "🙂", "a,b", "c;d", '"so"', "it's", "[x]", "p|q"]
DEBRIS = [
    *(bytes([byte]) for byte in b"\0\t\n\r \"',;|[]{}#>-\\\xff\x1b\x1f"),
    *(b"```", b"<!--", b"- [ ] ", b"null", b"1e999", b"9" * 5000, b"\\ud83d", b"title", b"n1"),
    *("\ufeff".encode(), "\u2028".encode(), "²".encode()),
]


class Task(NamedTuple):
    number: int
    title: str
    is_done: bool
    parent: int | None
    blockers: tuple[int, ...]


def backlog(random):
    """Parents come right before their children, as a checklist has them."""
    tasks, path = [], []
    for number in range(1, random.randint(2, 8)):
        path = path[: random.randint(0, len(path))]
        title = " ".join(random.choices(WORDS, k=random.randint(1, 3)))
        blockers = tuple(n for n in range(1, number) if n not in path and random.random() < 0.2)
        tasks.append(Task(number, title, random.random() < 0.3, (path or [None])[-1], blockers))
        path.append(number)
    return tasks


def as_csv(tasks, random):
    columns = random.sample(["id", "title", "status", "parent", "blocked by"], 5)
    out, quoting = io.StringIO(), random.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    writer = csv.writer(out, delimiter=random.choice(",;\t"), quoting=quoting, lineterminator="\n")
    writer.writerows(random.choices([["Plan"], ["Summary", ""], []], k=random.randint(0, 2)))
    writer.writerow(random.choice([name, name.upper(), f" {name.title()} "]) for name in columns)
    for task in tasks:
        cells = {
            "id": f"n{task.number}",
            "title": task.title,
            "status": random.choice(["Done", "closed"] if task.is_done else ["", "To Do"]),
            "parent": f"n{task.parent}" if task.parent else "",
            "blocked by": random.choice([",", "; ", " "]).join(f"n{n}" for n in task.blockers),
        }
        writer.writerow(cells[name] + random.choice(["", " "]) for name in columns)
        if random.random() < 0.2:
            writer.writerow([""] * 5)
    return out.getvalue()


def as_markdown(tasks, random):
    indent, depths, lines = random.choice(["  ", "    ", "\t"]), {None: -1}, []
    for task in tasks:
        depths[task.number] = depths[task.parent] + 1
        box = random.choice(["[x]", "[X]"] if task.is_done else ["[ ]", "[]"])
        bullet = indent * depths[task.number] + random.choice(["-", "*", "+", "1."])
        lines.append(f"{bullet} {box} {task.title}" + random.choice(["\n", " \n", "\n\n"]))
    return random.choice(["", "# Plan\n", "Some words.\n\n"]) + "".join(lines)


def as_github(tasks, random):
    issues = [
        {
            "number": task.number,
            "title": task.title,
            "state": "CLOSED" if task.is_done else "OPEN",
            "createdAt": "2026-02-01T10:00:00Z",
            "parent": task.parent and {"number": task.parent},
            "blockedBy": {"nodes": [{"number": n} for n in task.blockers]},
        }
        for task in tasks
    ]
    return json.dumps(issues, indent=random.choice([None, 2]), ensure_ascii=random.random() < 0.5)


def as_beads(tasks, random):
    def record(task):
        edges = [(n, "blocks") for n in task.blockers] + [(task.parent, "parent-child")]
        return {
            "id": f"n{task.number}",
            "title": task.title,
            "status": "closed" if task.is_done else "open",
            "priority": 1,
            "dependencies": [{"depends_on_id": f"n{n}", "type": kind} for n, kind in edges if n],
        }

    return "".join(json.dumps(record(task)) + random.choice(["\n", "\n\n"]) for task in tasks)


every_format = pytest.mark.parametrize("write", [as_csv, as_markdown, as_github, as_beads])


def saved(text, random):
    text = text.replace("\n", random.choice(["\n", "\r\n", "\r"]))
    return text.encode(random.choice(["utf-8", "utf-8-sig"]))


@every_format
def test_a_backlog_is_read_as_it_was_meant(tmp_path, write):
    for seed in range(5 * ROUNDS):
        tasks = backlog(random := Random(seed))
        (tmp_path / "file").write_bytes(saved(write(tasks, random), random))
        entries = formats.read(str(tmp_path / "file")).entries
        numbers = dict(zip(entries, count(1)))
        assert [
            Task(
                numbers[key],
                entry.title,
                entry.status == "done",
                numbers[entry.parents[0]] if entry.parents else None,
                tuple(numbers[blocker] for blocker in entry.blocked_by),
            )
            for key, entry in entries.items()
        ] == [task._replace(blockers=()) if write is as_markdown else task for task in tasks], seed


@every_format
def test_a_damaged_file_is_refused_with_a_cause_or_imported(bare, write):
    outcomes = set()
    for seed in range(ROUNDS):
        random = Random(seed)
        data = bytearray(saved(write(backlog(random), random), random))
        for _ in range(random.randint(1, 3)):
            start = random.randrange(len(data) + 1)
            data[start : start + random.choice([0, 0, 1, 9])] = random.choice([b"", *DEBRIS])
        (bare.directory / "file").write_bytes(data)
        code, out, _ = bare.raw("import file --dry-run --json")
        answer = json.loads(out)
        outcomes.add(code)
        if code:
            error = answer["error"]
            assert "file" in error["message"] or error["code"] == "cycle", seed
        else:
            assert answer["created"] + answer["skipped"], seed
    assert outcomes == {0, 2}


def test_edits_and_work_between_imports_make_no_twins_and_lose_nothing(loopx):
    random, fresh = Random(0), count()
    boxes, todo_ids, done = {}, {}, set()
    for _ in range(ROUNDS // 2):
        boxes = {title: box for title, box in boxes.items() if random.random() < 0.9}
        boxes |= {title: "x" for title in boxes if random.random() < 0.1}
        boxes |= {f"Step {next(fresh)}": " " for _ in range(random.randint(1, 3))}
        order = random.sample(list(boxes), len(boxes))
        loopx.file("plan.md", "".join(f"- [{boxes[title]}] {title}\n" for title in order))
        assert loopx("import plan.md")["created"] == len(boxes.keys() - todo_ids.keys())
        todos = loopx.rows("todos")
        todo_ids = {todo["title"]: key for key, todo in todos.items()} | todo_ids
        done |= {title for title, box in boxes.items() if box == "x"}
        assert {t["title"]: (key, t["status"] == "done") for key, t in todos.items()} == {
            title: (key, title in done) for title, key in todo_ids.items()
        }
        title = random.choice(sorted(todo_ids.keys() - done))
        loopx.finish(todo_ids[title])
        done.add(title)
