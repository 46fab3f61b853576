import json
import random
from dataclasses import replace

from bench.soak import SMALL_JOB, faults, play


async def test_a_job_survives_kills_and_each_check_of_that_can_fail():
    seen = await play(SMALL_JOB, random.Random(7), kills=2, gap=10)
    assert seen.kills == 2 and faults(seen) == []

    def found(**changes):
        return {fault.partition(":")[0] for fault in faults(replace(seen, **changes))}

    def without(row):
        return [other for other in seen.messages if other != row]

    report = next(row for row in seen.messages if json.loads(row[2]).get("reports"))
    result = next(row for row in seen.messages if "call_id" in json.loads(row[2]))
    assert "lost" in found(messages=without(min(seen.committed)))
    assert "lost" in found(ran=[*seen.ran, "command-unknown."])
    assert "lost" in found(sent={"call_unknown"})
    assert "result lost" in found(messages=without(report))
    assert "result doubled" in found(messages=[*seen.messages, report])
    assert "invalid history" in found(messages=without(result))
    assert "invalid history" in found(messages=[*seen.messages, result])
    assert "replayed" in found(ran=[*seen.ran, seen.ran[0]])
    assert "work doubled or lost" in found(runs=seen.runs * 2)
    assert "work doubled" in found(messages=[*seen.messages, ("root", 999, '{"role":"note"}')])
    assert "unfinished" in found(answer="Waiting.")
