-- One file serves SQLite and PostgreSQL. A row's `doc` is its JSON, `sealed` its encrypted
-- part, and the other columns are copies for lookups. Times are Unix milliseconds.

-- +goose Up
CREATE TABLE meta (
    name  TEXT PRIMARY KEY,
    value TEXT NOT NULL
);

CREATE TABLE principals (
    name TEXT PRIMARY KEY,
    doc  TEXT NOT NULL
);

CREATE TABLE tokens (
    id         TEXT PRIMARY KEY,
    hash       TEXT NOT NULL,
    principal  TEXT NOT NULL REFERENCES principals (name),
    expires_at BIGINT NOT NULL,
    doc        TEXT NOT NULL
);
CREATE INDEX tokens_by_hash ON tokens (hash);
CREATE INDEX tokens_by_principal ON tokens (principal);

CREATE TABLE audit (
    id      TEXT PRIMARY KEY,
    at      BIGINT NOT NULL,
    actor   TEXT NOT NULL,
    action  TEXT NOT NULL,
    subject TEXT NOT NULL,
    outcome TEXT NOT NULL,
    doc     TEXT NOT NULL
);
CREATE INDEX audit_by_actor ON audit (actor, id);
CREATE INDEX audit_by_subject ON audit (subject, id);

CREATE TABLE stacks (
    id              TEXT PRIMARY KEY,
    name            TEXT NOT NULL UNIQUE,
    program         TEXT NOT NULL,
    target          TEXT NOT NULL,
    owner           TEXT NOT NULL,
    status          TEXT NOT NULL,
    drift           TEXT NOT NULL,
    program_version BIGINT NOT NULL,
    job_id          BIGINT NOT NULL DEFAULT 0,
    doc             TEXT NOT NULL,
    sealed          TEXT NOT NULL
);

CREATE TABLE dependencies (
    stack_id  TEXT NOT NULL REFERENCES stacks (id) ON DELETE CASCADE,
    source_id TEXT NOT NULL REFERENCES stacks (id),
    PRIMARY KEY (stack_id, source_id)
);
CREATE INDEX dependencies_by_source ON dependencies (source_id);

CREATE TABLE resources (
    stack_id TEXT NOT NULL REFERENCES stacks (id) ON DELETE CASCADE,
    scope    TEXT NOT NULL,
    type     TEXT NOT NULL,
    cloud_id TEXT NOT NULL
);
CREATE INDEX resources_by_stack ON resources (stack_id);
CREATE INDEX resources_by_cloud_id ON resources (cloud_id);

CREATE TABLE runs (
    id              TEXT PRIMARY KEY,
    stack_id        TEXT NOT NULL REFERENCES stacks (id) ON DELETE CASCADE,
    number          BIGINT NOT NULL,
    status          TEXT NOT NULL,
    exclusion       TEXT NOT NULL,
    idempotency_key TEXT,
    expires_at      BIGINT NOT NULL,
    finished_at     BIGINT NOT NULL,
    epoch           BIGINT NOT NULL,
    event_count     BIGINT NOT NULL DEFAULT 0,
    doc             TEXT NOT NULL,
    sealed          TEXT NOT NULL,
    UNIQUE (stack_id, number),
    UNIQUE (stack_id, idempotency_key)
);
CREATE INDEX runs_by_status ON runs (status, stack_id);
CREATE UNIQUE INDEX runs_one_running ON runs (stack_id) WHERE status = 'running';

CREATE TABLE events (
    run_id TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    seq    BIGINT NOT NULL,
    doc    TEXT NOT NULL,
    PRIMARY KEY (run_id, seq)
);

CREATE TABLE exclusions (
    name   TEXT PRIMARY KEY,
    run_id TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE
);

CREATE TABLE sandbox_resources (
    id        TEXT PRIMARY KEY,
    scope     TEXT NOT NULL,
    type      TEXT NOT NULL,
    cloud_id  TEXT NOT NULL,
    import_id TEXT NOT NULL,
    owner_id  TEXT NOT NULL,
    stack     TEXT NOT NULL,
    sealed    TEXT NOT NULL,
    UNIQUE (scope, type, cloud_id)
);
CREATE INDEX sandbox_resources_by_import_id ON sandbox_resources (scope, type, import_id);
CREATE INDEX sandbox_resources_by_owner ON sandbox_resources (scope, owner_id);
CREATE INDEX sandbox_resources_by_stack ON sandbox_resources (stack);
