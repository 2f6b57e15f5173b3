"""Issues on Gitea, and the comments on them and on pull requests."""

from loopx.provider import MARKER, Issue, Rejected, Remark, marker
from loopx_issue_fix.forges.gitea_api import TOKEN, Api, Json, Refused
from loopx_issue_fix.forges.gitea_writers import Writers, author


def labelled(api: Api, label: str) -> list[Issue]:
    # Gitea splits the filter at commas, and ignores a label that it doesn't know.
    only = "" if "," in label else label
    writers = Writers(api)
    return [
        _issue(found)
        for found in api.every("issues", state="open", type="issues", labels=only)
        if any(_is_named(one, label) for one in found["labels"] or ())
        and _writer_gave(api, writers, found["number"], label)
    ]


def issue(api: Api, number: int) -> Issue:
    try:
        return _issue(api.get(f"issues/{number}"))
    except Refused as refusal:
        if refusal.status != 404:
            raise
    api.get("issues", limit=1)  # An issue that is merely out of sight is a 404 too.
    url = f"{api.remote.address}/{api.remote.name}/issues/{number}"
    return Issue(number, url, "", "", is_open=False)


def comment(api: Api, number: int, key: str, text: str) -> None:
    if _since(api, number, key) is None:
        api.write("POST", f"issues/{number}/comments", body=text)


def replies(api: Api, number: int, key: str) -> list[Remark]:
    reporter, writers = author(api.get(f"issues/{number}")), Writers(api)
    return [
        Remark(f"{author(said)} in a comment", said["body"])
        for said in _since(api, number, key) or ()
        if MARKER not in said["body"] and (author(said) == reporter or writers.has(author(said)))
    ]


def _since(api: Api, number: int, key: str) -> list[Json] | None:
    """The comments after the one with that key. Anyone can copy a marker, so it must be ours."""
    comments = api.every(f"issues/{number}/comments")
    marked = [place for place, one in enumerate(comments) if marker(key) in one["body"]]
    own = api.get("/user")["login"] if marked else None
    return next((comments[place + 1 :] for place in marked if author(comments[place]) == own), None)


def _writer_gave(api: Api, writers: Writers, number: int, label: str) -> bool:
    """An issue's template can set a label in the name of anyone who uses it."""
    givers = [
        author(event)
        for event in api.every(f"issues/{number}/timeline", counted=False)
        if event["type"] == "label" and event["body"] == "1" and _is_named(event["label"], label)
    ]
    is_writer = writers.has(givers[-1]) if givers else False
    if is_writer is None:
        raise Rejected(
            f"{TOKEN} can't tell whether {givers[-1]}, who labelled #{number}, can write"
        )
    return is_writer


def _is_named(label: Json | None, name: str) -> bool:
    return label is not None and label["name"].casefold() == name.casefold()


def _issue(issue: Json) -> Issue:
    is_open = issue["state"] == "open"
    return Issue(issue["number"], issue["html_url"], issue["title"], issue["body"], is_open)
