-- One set of SQL serves SQLite and PostgreSQL. Times are Unix milliseconds,
-- with 0 for none, and documents are JSON.

-- +goose Up
CREATE TABLE runs (
    id           TEXT PRIMARY KEY,
    installation BIGINT NOT NULL,
    repo         BIGINT NOT NULL,
    owner        TEXT NOT NULL,
    name         TEXT NOT NULL,
    issue        BIGINT NOT NULL,
    seq          BIGINT NOT NULL,
    pull         BIGINT NOT NULL DEFAULT 0,
    starter      TEXT NOT NULL DEFAULT '',
    state        TEXT NOT NULL DEFAULT '',
    title        TEXT NOT NULL DEFAULT '',
    reason       TEXT NOT NULL DEFAULT '',
    branch       TEXT NOT NULL DEFAULT '',
    commits      TEXT NOT NULL DEFAULT '', -- the pull request's last ones
    wakes        BIGINT NOT NULL DEFAULT 0,
    pressing     BIGINT NOT NULL DEFAULT 0, -- the last wake-up that cannot wait for an iteration
    served       BIGINT NOT NULL DEFAULT 0,
    due          BIGINT NOT NULL DEFAULT 0,
    failures     BIGINT NOT NULL DEFAULT 0,
    epoch        BIGINT NOT NULL DEFAULT 0,
    lease        BIGINT NOT NULL DEFAULT 0,
    created      BIGINT NOT NULL,
    updated      BIGINT NOT NULL,
    record       TEXT NOT NULL DEFAULT '{}' -- last, so that SQLite reads the rest without it
);
CREATE INDEX runs_issue ON runs (repo, issue, seq);
CREATE INDEX runs_pull ON runs (repo, pull);
CREATE INDEX runs_due ON runs (due) WHERE due > 0;

CREATE TABLE inputs (
    repo  BIGINT NOT NULL,
    key   TEXT NOT NULL,
    run   TEXT NOT NULL REFERENCES runs,
    stops BOOLEAN NOT NULL,
    input TEXT, -- NULL once the run has taken it
    PRIMARY KEY (repo, key)
);
CREATE INDEX inputs_pending ON inputs (run) WHERE input IS NOT NULL;

CREATE TABLE attempts (
    run      TEXT NOT NULL REFERENCES runs,
    id       BIGINT NOT NULL,
    stage    TEXT NOT NULL,
    halted   BOOLEAN NOT NULL DEFAULT FALSE,
    due      BIGINT NOT NULL DEFAULT 0,
    failures BIGINT NOT NULL DEFAULT 0,
    epoch    BIGINT NOT NULL DEFAULT 0,
    lease    BIGINT NOT NULL DEFAULT 0,
    created  BIGINT NOT NULL,
    started  BIGINT NOT NULL DEFAULT 0,
    ended    BIGINT NOT NULL DEFAULT 0,
    role     TEXT NOT NULL,
    verdict  TEXT NOT NULL DEFAULT '',
    orders   TEXT NOT NULL,
    account  TEXT,
    bundle   BYTEA,
    PRIMARY KEY (run, id)
);
CREATE UNIQUE INDEX attempts_live ON attempts (run) WHERE stage <> 'recorded';
CREATE INDEX attempts_stage ON attempts (stage);

CREATE TABLE logs (
    run     TEXT NOT NULL,
    attempt BIGINT NOT NULL,
    seq     BIGINT NOT NULL,
    written BIGINT NOT NULL,
    text    TEXT NOT NULL,
    PRIMARY KEY (run, attempt, seq)
);
CREATE INDEX logs_written ON logs (written);

CREATE TABLE spend (
    run          TEXT NOT NULL,
    attempt      BIGINT NOT NULL,
    day          TEXT NOT NULL,
    installation BIGINT NOT NULL,
    input        BIGINT NOT NULL,
    output       BIGINT NOT NULL,
    cache_read   BIGINT NOT NULL,
    cache_write  BIGINT NOT NULL,
    unpriced     BIGINT NOT NULL,
    usd          DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (run, attempt, day)
);
CREATE INDEX spend_day ON spend (day, installation);

CREATE TABLE deliveries (
    id       TEXT PRIMARY KEY,
    event    TEXT NOT NULL,
    received BIGINT NOT NULL,
    due      BIGINT NOT NULL, -- 0 once it is handled
    failures BIGINT NOT NULL DEFAULT 0,
    payload  BYTEA
);
CREATE INDEX deliveries_due ON deliveries (due) WHERE due > 0;
CREATE INDEX deliveries_received ON deliveries (received);

-- What the last sweep saw of each thing that it watches.
CREATE TABLE seen (
    repo        BIGINT NOT NULL,
    key         TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    PRIMARY KEY (repo, key)
);

-- When a provider's limit on a key ends.
CREATE TABLE pauses (
    key TEXT PRIMARY KEY,
    due BIGINT NOT NULL
);

-- Rows that processes take turns at.
CREATE TABLE turns (
    name  TEXT PRIMARY KEY,
    taken BIGINT NOT NULL
);
INSERT INTO turns VALUES ('claim', 0), ('sweep', 0);
