"""Who can write to a repository on Gitea."""

from contextlib import suppress
from functools import cache, cached_property
from urllib.parse import quote

from loopx_issue_fix.forges.gitea_api import Api, Json, Refused

_WRITES = ("write", "admin", "owner")


class Writers:
    """Gitea tells only an administrator what others may do, but anyone who can be assigned.

    Those are the writers and, in an organization, the members of teams that can only read.
    """

    def __init__(self, api: Api) -> None:
        self._api = api
        self.has = cache(self._has)

    @cached_property
    def assignees(self) -> set[str]:
        return {user["login"] for user in self._api.get("assignees")}

    def _has(self, login: str) -> bool | None:
        """None if this token can't tell."""
        if login not in self.assignees:
            return False
        writing, reading = self._teams
        if any(login in team for team in writing if team):
            return True
        if all(team is not None and login not in team for team in reading):
            return True
        told = self._api.find(f"collaborators/{quote(login)}/permission")
        if told and told["permission"] in _WRITES:
            return True
        # It says "read" also of the members of a team that may write code but not everything.
        return False if told and None not in writing else None

    @cached_property
    def _teams(self) -> tuple[list[set[str] | None], list[set[str] | None]]:
        """The members of the teams that write, and of the others. None where they are hidden."""
        try:
            teams = self._api.get("teams")
        except Refused as refusal:
            if refusal.status != 405:  # which says that a person owns the repository
                raise
            teams = []
        writing = [team for team in teams if _team_writes(team)]
        if not (reading := [team for team in teams if team not in writing]):
            return [], []
        return [*map(self._members, writing)], [*map(self._members, reading)]

    def _members(self, team: Json) -> set[str] | None:
        with suppress(Refused):
            members = self._api.every(f"/teams/{team['id']}/members")
            return {user["login"] for user in members}
        return None


def _team_writes(team: Json) -> bool:
    units = team.get("units_map") or {}
    return team["permission"] in ("admin", "owner") or units.get("repo.code") in _WRITES


def author(text: Json) -> str:
    return str((text["user"] or {}).get("login", ""))
