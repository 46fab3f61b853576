def put(project, name, text):
    (project / name).parent.mkdir(parents=True, exist_ok=True)
    (project / name).write_text(text)


async def test_run_takes_a_command_and_names_a_bad_file(cli, project, configure, endpoint):
    put(project, ".gemini/commands/fix.toml", 'prompt = "Mend {{args}}, given !{echo FACT}."')
    put(project, ".codex/agents/bad.toml", "name =")
    endpoint.script("/fix", "Done.")
    ended = await cli("run", "/fix the sink")
    assert (ended.code, ended.out) == (0, "Done.\n") and "bad.toml: not TOML" in ended.err
    assert "Mend the sink, given FACT." in endpoint.requests[0].last
    ended = await cli("run", "/fxi the sink")
    assert ended.code == 2 and "Did you mean `fix`?" in ended.err and len(endpoint.requests) == 1


async def test_agents_shows_the_mapping_and_what_was_left_out(cli, project):
    put(project, ".claude/agents/a.md", "---\nname: a\ndescription: A.\nmodel: haiku\n---\nGo.")
    put(project, ".claude/agents/notes.md", "Notes.")
    ended = await cli("agents")
    assert "model: haiku → small" in ended.out and "notes.md has no name" in ended.out
