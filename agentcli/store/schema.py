"""The tables. Entry N of MIGRATIONS takes a file from version N to N + 1, and is never edited."""

MIGRATIONS: tuple[tuple[str, ...], ...] = (
    (
        """CREATE TABLE sessions (
            id TEXT PRIMARY KEY,
            folder TEXT NOT NULL,
            title TEXT NOT NULL,
            settings TEXT NOT NULL,
            created_at REAL NOT NULL
        )""",
        """CREATE TABLE runs (
            session TEXT NOT NULL,
            number INTEGER NOT NULL,
            record TEXT NOT NULL,
            PRIMARY KEY (session, number)
        )""",
        """CREATE TABLE messages (
            id INTEGER PRIMARY KEY,
            session TEXT NOT NULL,
            run TEXT NOT NULL,
            position INTEGER NOT NULL,
            at REAL NOT NULL,
            message TEXT NOT NULL,
            UNIQUE (session, run, position)
        )""",
        "CREATE INDEX messages_by_time ON messages (session, at)",
        """CREATE TABLE inbox (
            session TEXT NOT NULL,
            id INTEGER NOT NULL,
            run TEXT NOT NULL,
            delivered INTEGER NOT NULL,
            letter TEXT NOT NULL,
            PRIMARY KEY (session, id)
        )""",
        """CREATE TABLE notices (
            session TEXT NOT NULL,
            id INTEGER NOT NULL,
            notice TEXT NOT NULL,
            PRIMARY KEY (session, id)
        )""",
        """CREATE TABLE changes (
            session TEXT NOT NULL,
            id INTEGER NOT NULL,
            change TEXT NOT NULL,
            PRIMARY KEY (session, id)
        )""",
        """CREATE TABLE ledger (
            session TEXT NOT NULL,
            id INTEGER NOT NULL,
            run TEXT NOT NULL,
            model TEXT NOT NULL,
            at REAL NOT NULL,
            billed INTEGER NOT NULL,
            cost_usd REAL,
            input_tokens INTEGER NOT NULL,
            cached_tokens INTEGER NOT NULL,
            cache_write_tokens INTEGER NOT NULL,
            output_tokens INTEGER NOT NULL,
            reasoning_tokens INTEGER NOT NULL,
            estimated INTEGER NOT NULL,
            PRIMARY KEY (session, id)
        ) WITHOUT ROWID""",
        # What can be searched: the words of people and models, and the arguments of their calls.
        """CREATE VIEW said AS SELECT id, session, run,
            coalesce(json_extract(message, '$.text'), '') || coalesce((
                SELECT ' ' || group_concat(part.atom, ' ')
                FROM json_each(message, '$.calls') AS call, json_tree(iif(
                    json_valid(json_extract(call.value, '$.arguments')),
                    json_extract(call.value, '$.arguments'), '0'
                )) AS part WHERE part.type = 'text'
            ), '') AS text
        FROM messages WHERE json_extract(message, '$.role') IN ('user', 'assistant')""",
        """CREATE VIRTUAL TABLE search USING fts5(
            text, content = '', columnsize = 0, tokenize = 'porter unicode61 remove_diacritics 2'
        )""",
        "CREATE TABLE indexed (up_to INTEGER NOT NULL)",  # the last message that `search` covers
        "INSERT INTO indexed VALUES (0)",
    ),
)
