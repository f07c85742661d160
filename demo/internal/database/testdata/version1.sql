-- A demo.db of format 1. Every later release must open it.
CREATE TABLE notes (
	city    INTEGER PRIMARY KEY,
	text    TEXT    NOT NULL,
	version INTEGER NOT NULL,
	editor  TEXT    NOT NULL,
	edit    INTEGER NOT NULL
) STRICT;
INSERT INTO notes VALUES (3448439, 'Pão de queijo', 3, 'a-tab', 12);
PRAGMA user_version = 1;
