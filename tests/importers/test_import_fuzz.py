"""Random backlogs in every format: written untidily, damaged, and edited between imports."""

import csv
import io
import json
import re
import shutil
from itertools import count
from random import Random
from typing import NamedTuple

import pytest
import yaml

from fuzz.effort import SCALE
from loopx.importers import formats

ROUNDS = 40 * SCALE
WORDS = ["ship", "Task", "title", "café", "修复", "🙂", "a,b", "c;d", '"so"', "it's", "[x]", "p|q"]
DEBRIS = [
    *(bytes([byte]) for byte in b"\0\t\n\r \"',;|[]{}#>-\\\xff\x1b\x1f"),
    *(b"```", b"<!--", b"- [ ] ", b"null", b"1e999", b"9" * 5000, b"\\ud83d", b"title", b"n1"),
    *(b"---\n", b"&a ", b"*a", b"!!python/name:os.x ", b": ", b"@", b"\\U99999999", b"[P]"),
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


def as_spec_kit(tasks, random):
    marks = (f"T{task.number:03} {random.choice(['', '[P] ', '[P] [US1] '])}" for task in tasks)
    lines = as_markdown([t._replace(title=next(marks) + t.title) for t in tasks], random)
    return re.sub(r"(?m)^(?=[-*+])", lambda _: random.choice(["", "\n## Phase\n\n"]), lines)


def flattened(tasks):
    """Task Master has one level of subtasks."""
    tops = {}
    for task in tasks:
        tops[task.number] = tops.get(task.parent, task.number)
    return [task._replace(parent=task.parent and tops[task.parent]) for task in tasks]


def as_task_master(tasks, random):
    ids = {t.number: f"{t.parent}.{t.number}" if t.parent else t.number for t in tasks}

    def record(task):
        return {
            "id": random.choice([task.number, str(task.number)]),
            "title": task.title,
            "status": "done" if task.is_done else random.choice(["pending", "in-progress"]),
            "dependencies": [ids[number] for number in task.blockers],
            "subtasks": [record(child) for child in tasks if child.parent == task.number],
        }

    found = {"tasks": [record(task) for task in tasks if not task.parent], "metadata": {}}
    whole = random.choice([found, {"master": found}, {"master": {"tasks": []}, "web": found}])
    return json.dumps(whole, indent=random.choice([None, 2]))


def as_backlog_md(tasks, random):
    def text(task):
        prefix = random.choice(["task-", "TASK-", "task-0"])
        fields = {
            "id": f"task-{task.number}",
            "title": task.title,
            "status": "Done" if task.is_done else "To Do",
            "dependencies": [f"{prefix}{number}" for number in task.blockers],
            "parent_task_id": task.parent and f"{prefix}{task.parent}",
        }
        style = {"default_flow_style": random.choice([None, False]), "width": 20}
        front = yaml.safe_dump(fields, allow_unicode=random.random() < 0.5, **style)
        return f"---\n{front}---\n\n## Acceptance Criteria\n- [ ] #1 It works\n"

    return NEXT_FILE.join(map(text, tasks))


NEXT_FILE = "\f"
WRITERS = [as_csv, as_markdown, as_github, as_beads, as_backlog_md]


def store(path, data, write):
    """As one file, or as a folder of them."""
    if write is not as_backlog_md:
        path.write_bytes(data)
        return
    shutil.rmtree(path, ignore_errors=True)
    (path / "tasks").mkdir(parents=True)
    for number, part in enumerate(data.split(NEXT_FILE.encode()), 1):
        (path / "tasks" / f"task-{number}.md").write_bytes(part)


def saved(text, random):
    text = text.replace("\n", random.choice(["\n", "\r\n", "\r"]))
    return text.encode(random.choice(["utf-8", "utf-8-sig"]))


@pytest.mark.parametrize("write", WRITERS)
def test_a_backlog_is_read_as_it_was_meant(tmp_path, write):
    for seed in range(ROUNDS if write is as_backlog_md else 5 * ROUNDS):
        tasks = backlog(random := Random(seed))
        store(tmp_path / "file", saved(write(tasks, random), random), write)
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


def test_task_masters_tasks_keep_their_dependencies_and_gain_no_cycle(bare):
    for seed in range(ROUNDS):
        tasks = flattened(backlog(random := Random(seed)))
        (bare.directory / "file").write_bytes(saved(as_task_master(tasks, random), random))
        entries = formats.read(str(bare.directory / "file")).entries
        keys = dict(enumerate(entries, 1))
        for task, entry in zip(tasks, entries.values(), strict=True):
            assert (entry.title, entry.status == "done") == (task.title, task.is_done), seed
            assert entry.parents == ((keys[task.parent],) if task.parent else ()), seed
            assert {keys[number] for number in task.blockers} <= set(entry.blocked_by), seed
        assert bare("import file --dry-run")["created"] == len(tasks), seed


def test_no_task_of_spec_kit_can_start_before_an_open_one_that_has_to_come_first(tmp_path):
    for seed in range(5 * ROUNDS):
        random = Random(seed)
        tasks = [task._replace(parent=None) for task in backlog(random)]
        (tmp_path / "file").write_bytes(saved(as_spec_kit(tasks, random), random))
        entries, awaited = formats.read(str(tmp_path / "file")).entries, {}
        assert len(entries) == len(tasks), seed
        for key, entry in entries.items():
            if entry.status != "done":
                direct = set(entry.blocked_by) & awaited.keys()
                found = direct.union(*map(awaited.get, direct))
                beside = awaited.keys() - found
                assert all("[P]" in entries[k].title for k in beside), seed
                assert "[P]" in entry.title or not beside, seed
                awaited[key] = found


@pytest.mark.parametrize("write", [*WRITERS, as_spec_kit, as_task_master])
def test_a_damaged_file_is_refused_with_a_cause_or_imported(bare, write):
    outcomes = set()
    for seed in range(ROUNDS):
        random = Random(seed)
        data = bytearray(saved(write(flattened(backlog(random)), random), random))
        for _ in range(random.randint(1, 3)):
            start = random.randrange(len(data) + 1)
            data[start : start + random.choice([0, 0, 1, 9])] = random.choice([b"", *DEBRIS])
        store(bare.directory / "file", data, write)
        code, out, _ = bare.raw("import file --dry-run --json")
        answer = json.loads(out)
        outcomes.add(code)
        if code:
            error = answer["error"]
            assert "file" in error["message"] or error["code"] == "cycle", seed
        else:
            assert answer["created"] + answer["skipped"], seed
    assert {0} <= outcomes <= {0, 2}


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
