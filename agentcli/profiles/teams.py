"""Teams, each checked down to its last member before anything can start it."""

from agentcli.config.check import suggest
from agentcli.config.schema import TeamConfig
from agentcli.profiles.profile import Profile, Team

MAX_NESTING = 16


def make_teams(
    written: dict[str, TeamConfig], sources: dict[str, str], profiles: dict[str, Profile]
) -> dict[str, Team]:
    heights: dict[str, int] = {}  # of the sound teams, so that each is walked once

    def fault(name: str, above: tuple[str, ...]) -> str | None:
        path = (*above, name)
        if name in profiles:
            broken = profiles[name].broken
            return (
                f"its member `{name}` cannot run. {profiles[name].problems[-1]}" if broken else None
            )
        if name not in written:
            return f"its member `{name}` does not exist. {suggest(name, [*profiles, *written])}"
        if name in above:
            return f"its members form a cycle, {' → '.join(path)}. Remove one of those links."
        if len(above) + heights.get(name, 1) > MAX_NESTING:
            return f"teams are nested more than {MAX_NESTING} deep. Flatten them."
        if name not in heights:
            members = written[name].members
            if found := next(filter(None, (fault(member, path) for member in members)), None):
                return found
            heights[name] = 1 + max(heights.get(member, 0) for member in members)
        return None

    teams = {}
    for name, team in written.items():
        problem = (
            "a profile has the same name. Rename one." if name in profiles else fault(name, ())
        )
        teams[name] = Team(
            name=name,
            source=sources[name],
            mode=team.mode,
            members=team.members,
            description=team.description,
            problems=(f"{sources[name]}: teams.{name}: {problem}",) if problem else (),
            broken=problem is not None,
        )
    return teams
