"""query_data. What needs no gate calls the engine in this process, which is quicker."""

import asyncio
import sqlite3
from contextlib import closing

import duckdb
import psutil
import pytest

from agentcli.errors import ToolError
from agentcli.tools.data import query
from agentcli.tools.data.engine import answer
from agentcli.workspace import programs
from tests.endpoint import call

SALES = "item,zip,price\ntea,01234,1.10\nrum,99999,2.20\n"
ENDLESS = "SELECT sum(hash(range)) FROM range(1000000000000000)"


@pytest.fixture
def ask(project, monkeypatch):
    monkeypatch.chdir(project)

    def ask(sql, content=None, name="a.csv"):
        if content is not None:
            (project / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return answer(sql, name, {name: [str(project / name)]}, str(project), 4000).text

    return ask


@pytest.mark.parametrize(
    "content",
    [
        SALES,
        "\ufeff" + SALES.replace("\n", "\r\n\r\n"),
        SALES.replace(",", ";").replace(".", ","),
        "sep=|\n" + SALES.replace(",", " | "),
        "Sales report,,\n,,\n" + SALES + ",,\n",
        SALES.replace(",", "\t").replace("\n", "\t\r"),
        SALES + "Total,,3.30\n",
        SALES + SALES.split("\n")[0],
    ],
)
def test_a_csv_gives_one_answer_however_it_was_saved(ask, content):
    text = ask("SELECT count(*) n, min(zip) z, sum(price) p FROM data", content)
    assert text.split("\n")[:2] == ["n\tz\tp", "2\t01234\t3.30"]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["13/02/2024", "01/02/2024"], "DATE\t2024-02-01"),
        (["02/13/2024", "01/02/2024"], "DATE\t2024-01-02"),
        (["03/04/2024", "01/02/2024"], 'VARCHAR\t01/02/2024\n[a.csv: "v" has values such as'),
        (["1,234.5", "99"], "DECIMAL(38,1)\t99.0"),
        (["1.234", "99"], "numbers with a decimal '.', or numbers with a decimal ','"),
        (["10", "9", "N/A"], 'BIGINT\t9\n[a.csv: "v" has N/A, read as NULL.]'),
        (["10"] * 600 + ["ten"], "but also 'ten'. It is left as text"),
        (["(1\u00a0200,50)", "−3"], "DECIMAL(38,2)\t-1200.50"),
        (["3 Feb 2024", "March 1, 2023"], "DATE\t2023-03-01"),
        (["$10", "$9"], "left as text"),
        (["2024-01-01T01:00:00+02:00"], "2023-12-31 23:00:00+00"),
        (["12345678901234567890"], "VARCHAR\t12345678901234567890"),
    ],
)
def test_a_column_gets_a_type_only_if_it_has_one_reading(ask, values, expected):
    content = "k;v\n" + "".join(f"x;{value}\n" for value in values)
    assert expected in ask("SELECT typeof(min(v)), min(v) FROM read_csv_auto('a.csv')", content)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,b\n1,2\n3,4,5\n6,7\n", "3 cells on line 3"),
        ('a,b\n1,"2\n3,4\n', "broken quotes"),
        ("a,b\né,2\n".encode("latin-1"), "not UTF-8"),
        ("a,b\n".encode("utf-16"), "UTF-8|UTF-16"),
        ("", "is empty"),
        (b"PK\3\4", "spreadsheet"),
    ],
)
def test_a_file_that_cannot_be_read_names_the_cause(ask, content, message):
    with pytest.raises(ToolError, match=message):
        ask("FROM data", content)


def test_doubtful_rows_are_pointed_out_and_options_settle_them(ask):
    assert "line 4 looks like a total" in ask("FROM data", SALES + "Total,,3.30\ngin,,1\n")
    mixed = ask("FROM data", '[{"a": 1, "d": "1/2/2024"}, {"a": "n/a"}]', "a.json")
    assert '"a" holds values of several types' in mixed and "such as '1/2/2024'" in mixed
    assert "though it holds numbers" in ask("FROM data", "a,1\nb,2\n")
    assert ask("SELECT count(*) n FROM read_csv('a.csv', header = false)").startswith("n\n2")


def test_sqlite_is_read_by_what_it_holds_and_left_as_it_was(ask, project):
    with closing(sqlite3.connect(project / "a db")) as db:
        db.executescript("""PRAGMA journal_mode = WAL; CREATE TABLE other (x);
            CREATE TABLE "it's" (n INT, r REAL, t TEXT, b BLOB, m INT, d DATE);
            INSERT INTO "it's" VALUES (9007199254740993, 0.1, '', x'00ff', 1, '2024-01-02'),
                (NULL, 9e999, NULL, NULL, 'x', NULL);""")
    assert ask("""SELECT * EXCLUDE d, year(d) y FROM "it's" """, name="a db").split("\n")[1:] == [
        "9007199254740993\t0.1\t\t\\x00\\xFF\t1\t2024",
        "NULL\tinf\tNULL\tNULL\tx\tNULL",
        "[it's.m mixes integer and text, so it is text. Use TRY_CAST.]",
    ]
    assert ask("SHOW TABLES", name="a db") == "name\nit's\nother"
    assert [path.name for path in project.iterdir()] == ["a db"]
    with closing(sqlite3.connect(project / "a db")) as db:
        db.executescript("INSERT INTO other VALUES (7)")  # it is only in the log so far
        assert ask("FROM other", name="a db") == "x\n7"


@pytest.mark.parametrize(
    "sql",
    [
        "COPY (SELECT 1) TO 'a.csv'",
        "SELECT 1; COPY (SELECT 1) TO 'a.csv'",
        "EXPLAIN ANALYZE COPY (SELECT 1) TO 'a.csv'",
        "WITH c AS (COPY (SELECT 1) TO 'a.csv') SELECT 1",
        "COPY (PIVOT data ON item) TO 'a.csv'",
        """FROM "query" /* */ ('SELECT 1')""",
        "FROM enable_logging(storage_path = 'a.csv')",
        "ATTACH 'b.db'",
        "SET enable_external_access = true",
    ],
)
def test_nothing_but_reading_runs(ask, project, sql):
    with pytest.raises(ToolError, match=r"Only SELECT|one statement|not available"):
        ask(sql, SALES)
    assert {path.name: path.read_text() for path in project.iterdir()} == {"a.csv": SALES}


def test_output_is_bounded_and_the_other_forms_of_query_work(ask):
    text = ask("SELECT range, repeat('x', 5000) FROM range(1000000)", SALES)
    assert len(text.encode()) < 4200 and "[Cut after 3 rows" in text
    pivot = "-- wide\nPIVOT (SELECT item, price FROM a) ON item USING sum(price)"
    assert ask(pivot).startswith("rum\ttea\n2.20\t1.10")
    assert "price\tDECIMAL(38,2)" in ask("DESCRIBE data") and "tea" in ask("SUMMARIZE data;")


async def test_formats_join_and_a_pattern_takes_all_its_files(agent, project):
    (project / "1.csv").write_text(SALES)
    (project / "2.csv").write_text("Price;Item\n4.5;tea\n")
    (project / "b.json").write_text('[{"item": "tea", "tax": {"rate": 2}}]')
    duckdb.sql("SELECT 'tea' item, 10 n").write_parquet(str(project / "c.parquet"))
    sql = """SELECT sum(price * tax.rate * n) total FROM '*.csv' JOIN 'b.json' USING (item)
        JOIN read_parquet('c.parquet') USING (item)"""
    assert (await agent("query_data", sql=sql)).text.startswith("total\n112.00\n")


@pytest.mark.parametrize(
    "table", ["'private/a.csv'", "'link.csv'", "'*/a.csv'", "read_csv('priv' || 'ate/a.csv')"]
)
async def test_every_way_to_a_file_passes_the_gate(agent, project, table):
    (project / "private").mkdir()
    (project / "private/a.csv").write_text(SALES)
    (project / "link.csv").symlink_to("private/a.csv")
    with pytest.raises(ToolError, match=r"denies reading private/a\.csv"):
        await agent("query_data", sql=f"FROM {table}")


async def test_a_query_ends_at_its_limits_and_when_it_is_cancelled(agent, monkeypatch):
    def workers():
        return [p for p in psutil.Process().children() if "data.engine:answer" in p.cmdline()]

    task = asyncio.create_task(agent("query_data", sql=ENDLESS))
    while not (started := workers()):
        await asyncio.sleep(0.01)
    task.cancel()
    await asyncio.wait([task])
    assert not started[0].is_running()
    with monkeypatch.context() as patch, pytest.raises(ToolError, match=r"limit of 0\.2 seconds"):
        patch.setattr(query, "MAX_SECONDS", 0.2)
        await agent("query_data", sql=ENDLESS)
    monkeypatch.setattr(programs, "MAX_MEMORY_BYTES", 2**20)
    with pytest.raises(ToolError, match="limit of 1 MB"):
        await agent("query_data", sql=ENDLESS)


async def test_the_analyst_has_it_and_the_chat_only_if_enabled(open_session, endpoint, project):
    (project / "a.csv").write_text(SALES)
    endpoint.script(
        "go", call("spawn_agent", goal="job", agent="data_analyst", wait=True), then="ok"
    )
    endpoint.script("job", call("query_data", sql="SELECT sum(price) p FROM 'a.csv'"), "done")
    await (await open_session()).ask("go")
    assert endpoint.seen("job")[1].last.startswith("p\n3.30")
    assert "query_data" not in endpoint.requests[0].tools
    await (await open_session(tools={"enable": ["query_data"]})).ask("go")
    assert "query_data" in endpoint.requests[-1].tools
