"""The files of spec-kit, Task Master and Backlog.md."""

import json

import pytest


def by_title(loopx, *fields):
    """Each todo's fields, with titles in place of ids."""
    todos = loopx.rows("todos")

    def value(todo, field):
        if field == "blocked_by":
            return sorted(todos[key]["title"] for key in todo.get(field, ()))
        return (
            todos[todo[field]]["title"]
            if field == "parent_id" and field in todo
            else todo.get(field)
        )

    return {todo["title"]: tuple(value(todo, f) for f in fields) for todo in todos.values()}


def waves(loopx):
    """The first words of what is ready together, until all is done."""
    found = []
    while ready := loopx.ready():
        found.append(" ".join(loopx.todo(key)["title"].split()[0] for key in ready))
        for key in ready:
            loopx.finish(key)
    return found


TASKS = """\
# Tasks: Loans

## Format: `[ID] [P?] [Story] Description`
- **[P]**: Can run in parallel

## Fase 1: Preparación

- [ ] T001 Create the project
- [X] T002 Choose a name
- [ ] T003 [P] Set up linting
- [ ] **T004** [P] Set up the tests

## Fase 2: Historia 1

- [ ] T005 [US1] [P] Model a loan
- [ ] T006 [P] [US1] Model a member
- [ ] T007 [P] [US1] Join them (depends on T005-T006)
- [-] T008 [US1] Send a fax
- [ ] T009 [US1] Serve loans

## Validation

- [ ] Every contract has a test
"""


def test_spec_kits_phases_and_marks_give_the_order(loopx):
    assert "--format markdown" in loopx("import", loopx.file("tasks.md", TASKS))["warnings"][0]
    assert waves(loopx) == ["T001", "T003 **T004**", "T005 T006", "T007", "T009", "Every"]


HEADINGS = """\
## Setup
### T001: Plan ✅
### [X] T002 Name
### T003 Buy
- **Status**: COMPLETE - on Monday
### T004 Unpack
- [x] The box is empty
### T005 [P]: Lint
#### Steps
- [x] Install
- [ ] Run

---

### T006 [P] Test
### T007 Serve
**Status**: open
## Validation
- [ ] Review
"""


def test_tasks_that_are_written_as_headings(loopx):
    assert loopx("import", loopx.file("tasks.md", HEADINGS))["created"] == 8
    assert by_title(loopx, "description", "labels")["T005 [P]: Lint"] == (
        "#### Steps\n- [x] Install\n- [ ] Run",
        ["Setup"],
    )
    assert waves(loopx) == ["T005 T006", "T007", "Review"]


def test_as_a_checklist_it_has_no_order_and_gains_one_later(loopx):
    loopx("import --format markdown", loopx.file("tasks.md", TASKS))
    assert len(loopx.ready()) == 8
    assert (loopx("import tasks.md")["created"], len(loopx.ready())) == (0, 1)


def test_ids_are_those_that_the_first_release_gave(loopx):
    loopx("import", loopx.file("tasks.md", "- [ ] T001 Plan\n- [~] T002 [P] Draw\n"))
    assert sorted(loopx.rows("todos")) == ["t-617569", "t-99d9c7"]


def test_a_task_inside_another_and_one_that_names_a_later_one(loopx):
    text = "- [ ] T001 A (after T003)\n- [ ] T002 B\n  - [ ] T002a C\n  - [ ] D\n- [ ] T003 E\n"
    assert "no earlier task" in loopx("import", loopx.file("tasks.md", text))["warnings"][1]
    assert waves(loopx) == ["T001", "T002 T002a D", "T003"]


@pytest.mark.parametrize(
    ("was", "now", "created"),
    [
        ("[ ] T001 Create the project", "[x] T001 Create the project *(done in 4f2a, see #12)*", 0),
        ("T001 Create the project", "T001 Create the project. " + "Then wait. " * 50, 0),
        ("T001 Create the project", "T000 Think\n- [ ] T011 [P] Create the project", 1),
        ("T001 Create the project", "T001 Rent a server", 1),
    ],
    ids=["annotated", "grown too long", "renumbered", "planned anew"],
)
def test_an_edited_task_keeps_its_todo(loopx, was, now, created):
    loopx("import", loopx.file("tasks.md", TASKS))
    loopx.finish(*loopx.ready())
    assert loopx("import", loopx.file("tasks.md", TASKS.replace(was, now)))["created"] == created


def test_each_feature_has_its_own_tasks(loopx):
    loopx("import", loopx.file("one.md", TASKS))
    other = "- [ ] T001 Create the project\n- [ ] T002 Model a fine\n- [ ] T003 Serve fines\n"
    assert loopx("import", loopx.file("two.md", other))["created"] == 3


def test_an_order_has_a_limit(bare):
    phase = "".join(f"- [ ] T{number} [P] Step\n" for number in range(1001))
    bare.file("tasks.md", f"# One\n{phase}# Two\n{phase}")
    assert "1,000,000 blockers" in bare.fails(2, "import tasks.md")["message"]


def task(number, title, *subtasks, after=(), **fields):
    return {"id": number, "title": title, "status": "pending", "dependencies": after} | {
        "subtasks": subtasks,
        **fields,
    }


PLANTS = [
    task(1, "Schema", description="Tables.", details="Use SQL.", testStrategy=["Query."]),
    task("2", "Remind", task(1, "Timer", after=[1]), task(2, "Message", after=[1]), after=["1"]),
    task(3.0, "Settings", task(1, "Hour", after=["2.2"]), priority="low"),
]
SHAPES = {
    "tagged": {"master": {"tasks": PLANTS, "metadata": {"created": "2026-01-01"}}},
    "before tags": {"meta": {"projectName": "Plants"}, "tasks": PLANTS},
    "listed": {"tasks": PLANTS, "metadata": {"tag": "master", "total": 3}},
    "beside an empty tag": {"web": {"tasks": []}, "master": {"tasks": PLANTS}},
    "all tags listed": {
        "tasks": [plant | {"tagName": "master"} for plant in PLANTS],
        "metadata": {"tag": "all", "allTags": True},
    },
    "only the tasks": PLANTS,
}


@pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)
def test_task_master(loopx, shape):
    assert not loopx("import", loopx.file("tasks.json", json.dumps(shape, indent=2)))["warnings"]
    assert loopx.todo("tm-1")["description"] == (
        "Tables.\n\n## Details\n\nUse SQL.\n\n## Test strategy\n\nQuery."
    )
    assert (loopx.todo("tm-3.1")["parent_id"], loopx.todo("tm-3.1")["priority"]) == ("tm-3", 3)
    assert waves(loopx) == ["Schema", "Timer", "Message", "Remind Hour", "Settings"]


def test_what_task_master_shows_below_a_notice(loopx):
    shown = json.dumps({"task": PLANTS[0], "found": True, "storageType": "file"}, indent=2)
    report = loopx("import", loopx.file("out.json", f"✓ A notice\n{shown}"))
    assert (loopx.ready(), "A notice" in report["warnings"][0]) == (["tm-1"], True)


def test_task_masters_tags(loopx):
    web = [PLANTS[0], task(2, "Page")]
    loopx.file("tasks.json", {"master": {"tasks": PLANTS[:1]}, "feat/web": {"tasks": web}})
    assert "'feat/web'" in loopx.fails(2, "import tasks.json --tag api")["hint"]
    assert loopx("import tasks.json --tag master")["created"] == 1
    tags, copies = loopx("import tasks.json")["warnings"]
    assert ("--tag NAME" in tags, "copies of tasks of 'master'" in copies) == (True, True)
    assert loopx.ready() == ["tm-1", "tm-feat-web-2"]
    assert loopx.todo("tm-feat-web-2")["labels"] == ["feat/web"]


def test_task_masters_odd_tasks(loopx):
    tasks = [
        task(1, "Shelved", task(1, "Under it"), status="deferred"),
        task(2, "Stuck", status="blocked", after=[5]),
        task(3, "Twice", task(1, "One", after=[3]), task(1, "Two"), complexity=7),
        task(4, "", task(1, "Orphan")),
        task(5, "Done", task(1, "Left over"), status="done"),
        None,
    ]
    said = "\n".join(loopx("import", loopx.file("tasks.json", {"tasks": tasks}))["warnings"])
    assert waves(loopx) == ["One Two", "Twice"]
    for named in (
        "(task 1.1, task 5.1)",
        "(task 3.1)",
        "entry 3.2",
        "(task 4)",
        "of task 4",
        "entry 6",
        "'complexity'",
    ):
        assert named in said


def test_a_moved_task_keeps_its_todo_and_its_number_may_be_given_out_again(loopx):
    def load(*tasks):
        return loopx("import", loopx.file("tasks.json", {"tasks": tasks}))

    load(task(1, "Plan"), task(2, "Draw"), task(3, "Ship"), task(4, "Rest"), task(5, "Tell"))
    loopx.finish("tm-2")
    loopx.finish("tm-5")
    tasks = [task(1, "Plan"), task(2, "Paint"), task(3, "Ship", after=[9, 2]), task(4, "Rest")]
    tasks.append(task(9, "Draw"))
    assert (load(*tasks)["created"], load(*tasks)["changed"]) == (1, False)
    assert load(*tasks, task(5, "Count"))["created"] == 1
    assert waves(loopx) == ["Plan Rest Paint Count", "Ship"]


def write(loopx, path, title, status="To Do", more="", body=""):
    file = loopx.directory / "backlog" / f"{path} - {title}.md"
    file.parent.mkdir(parents=True, exist_ok=True)
    key = file.name.split()[0].upper()
    file.write_text(f"---\nid: {key}\ntitle: {title}\nstatus: {status}\n{more}---\n{body}")
    return file


BODY = """
## Description

<!-- SECTION:DESCRIPTION:BEGIN -->
By name.
<!-- SECTION:DESCRIPTION:END -->

## Acceptance Criteria
<!-- AC:BEGIN -->
- [ ] #1 It is quick
<!-- AC:END -->

## Comments

<!-- COMMENTS:BEGIN -->
author: kim
created: 2026-02-02 09:00
---
Soon
---

created: 2026-02-03 09:00
---
Later
---
<!-- COMMENTS:END -->
"""


@pytest.mark.parametrize("named", [".", "backlog", "backlog/tasks/"])
def test_backlog_md(loopx, named):
    more = "assignee: [@kim]\ncreated_date: '2026-02-01 10:00'\nlabels: [no]\npriority: high\n"
    write(loopx, "completed/box-1", "Store", "Done")
    write(loopx, "tasks/box-2", "Search", more=f"{more}dependencies:\n  - task-01\n", body=BODY)
    write(loopx, "tasks/box-2.1", "Index", more="parent_task_id: 2\ndependencies: [2.10]\n")
    write(loopx, "tasks/box-2.10", "Split", "In Progress")
    write(loopx, "drafts/draft-1", "Share", "Draft")
    write(loopx, "archive/tasks/box-3", "Fax")
    loopx.file("backlog/tasks/readme.md", "Tasks live here.")
    assert loopx(f"import {named}")["warnings"] == [
        "fields that a todo doesn't have were left out: 'assignee'"
    ]
    assert by_title(loopx, "status", "parent_id", "blocked_by") == {
        "Store": ("done", None, []),
        "Search": ("todo", None, ["Store"]),
        "Index": ("todo", "Search", ["Split"]),
        "Split": ("todo", None, []),
        "Share": ("backlog", None, []),
        "Fax": ("cancelled", None, []),
    }
    todo = loopx.todo("BOX-2")
    assert todo["description"] == "By name.\n\n## Acceptance Criteria\n- [ ] #1 It is quick"
    assert (todo["labels"], todo["priority"]) == (["no"], 1)
    assert todo["created_at"] == "2026-02-01T10:00:00.000Z"
    notes = [(note["author"], note["text"]) for note in loopx.rows("notes").values()]
    assert notes == [("imported:kim", "Soon"), ("imported:unknown", "Later")]
    assert not loopx("import backlog")["changed"]


@pytest.mark.parametrize("end", ["\r\n", "  \n"])
def test_a_task_as_editors_save_it(loopx, end):
    file = write(loopx, "tasks/task-1", "Store", body=BODY)
    file.write_bytes(file.read_text().replace("\n", end).encode("utf-8-sig"))
    loopx("import", file)
    assert loopx.todo("TASK-1")["description"].endswith("It is quick")
    assert [note["text"].strip() for note in loopx.rows("notes").values()] == ["Soon", "Later"]


def test_one_file_is_one_todo_and_the_folder_meets_it_again(loopx):
    write(loopx, "tasks/task-1", "Store")
    assert loopx("import", write(loopx, "tasks/task-2", "Search", body=BODY))["created"] == 1
    assert loopx("import backlog")["created"] == 1


def test_a_boards_own_statuses_and_its_odd_files(loopx):
    for number, status in enumerate(["Offen", "Klären", "Fertig"], 1):
        write(loopx, f"tasks/task-{number}", status, status)
    write(loopx, "tasks/task-4", "a: b")
    write(loopx, "tasks/task-5", "Old").write_bytes(b"---\ntitle: Caf\xe9\n---\n")
    write(loopx, "tasks/task-6", r'"\UFFFFFFFF"')
    write(loopx, "docs/doc-1", "Guide")
    loopx.file("backlog/config.yml", 'statuses: ["Offen", "Klären", "Fertig"]\n')
    said = "\n".join(loopx("import backlog")["warnings"])
    assert by_title(loopx, "status") == {
        "Offen": ("todo",),
        "Klären": ("backlog",),
        "Fertig": ("done",),
    }
    for named in ("'Fertig' was read as done", "'Klären=todo'", "not YAML", "not UTF-8", "(docs)"):
        assert named in said


def test_promoting_archiving_and_respelling_make_no_twins(loopx):
    draft, old = write(loopx, "drafts/draft-1", "Share"), write(loopx, "tasks/task-2", "Fax")
    first = write(loopx, "tasks/task-1", "Store")
    first.write_text(first.read_text().replace("TASK", "task"))
    loopx("import backlog")
    draft.unlink()
    old.unlink()
    write(loopx, "tasks/task-1", "Store", body="On disk.")
    write(loopx, "archive/tasks/task-2", "Fax")
    write(loopx, "tasks/task-2", "Print")
    write(loopx, "tasks/task-3", "Share")
    assert (loopx("import backlog")["created"], loopx("import backlog")["changed"]) == (1, False)
    assert by_title(loopx, "status") == {
        **dict.fromkeys(["Store", "Print", "Share"], ("todo",)),
        "Fax": ("cancelled",),
    }


def test_what_backlog_prints(loopx):
    tasks = [
        {"id": "TASK-1", "title": "Store", "status": "To Do", "priority": None, "isReady": True},
        {"id": "TASK-2", "title": "Search", "status": "To Do", "isReady": False},
    ]
    report = loopx("import", loopx.file("out.json", {"kind": "task-list", "tasks": tasks}))
    assert ("the folder has them" in report["warnings"][0], loopx.ready()) == (True, ["TASK-1"])
    criteria = [{"index": 1, "text": "Quick", "checked": False}]
    shown = tasks[1] | {"dependencies": ["TASK-1"], "acceptanceCriteria": criteria}
    loopx("import", loopx.file("out.json", {"kind": "task-view", "task": shown}))
    assert loopx.todo("TASK-2")["description"] == "## Acceptance Criteria\n\n- [ ] #1 Quick"
    assert waves(loopx) == ["Store", "Search"]
